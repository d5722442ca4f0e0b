const MICROVOLTS = 75, list = byId("traces");

// The ticks last while the assistant goes back and forth between the steps.
document.querySelectorAll("[type=checkbox]").forEach((box, place) => {
  const key = `${location.pathname}:${place}`;
  box.checked = Boolean(sessionStorage[key]);
  box.onchange = () => { sessionStorage[key] = box.checked ? "ticked" : ""; };
});

const isFaulty = ({state}) => state === "flat" || state === "noisy";

function draw(canvas, trace) {
  const width = canvas.width = canvas.clientWidth * devicePixelRatio, height = canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d"), y = value => height / 2 * (1 - Math.max(-1, Math.min(1, value / MICROVOLTS)));
  pen.strokeStyle = getComputedStyle(canvas).color;
  pen.lineWidth = devicePixelRatio;
  trace.forEach((value, place) => pen.lineTo(width * place / (trace.length - 1), y(value)));
  pen.stroke();
}

function verdictOn({problem, channels = []}) {
  const faulty = channels.filter(isFaulty);
  const named = faulty.map(({name, state, needed}) => `${name} is ${state}${needed ? " (the analysis needs it)" : ""}`);
  if (problem) return ["bad-box", problem];
  if (faulty.length) return ["bad-box", `Check ${faulty.length > 1 ? "these electrodes" : "this electrode"}: ${named.join(", ")}.`];
  return channels.length ? ["good-box", "No channel that is in use is flat or noisy."] : ["", "Looking for the amplifier."];
}

function showTraces(view) {
  const channels = view.channels ?? [], [kind, text] = verdictOn(view);
  byId("verdict").className = `box message ${kind}`;
  if (byId("verdict").textContent !== text) byId("verdict").textContent = text;
  byId("scale").textContent = channels.length ? `${view.stream}. Each box shows ${Math.round(view.seconds)} seconds and ±${MICROVOLTS} µV.` : "";
  list.style.setProperty("--height", channels.length > 40 ? "1.8rem" : channels.length > 25 ? "3.2rem" : "4.5rem");
  while (list.children.length > channels.length) list.lastChild.remove();
  while (list.children.length < channels.length) list.insertAdjacentHTML("beforeend", "<li><span></span><canvas></canvas></li>");
  channels.forEach(({name, state}, place) => {
    list.children[place].className = isFaulty({state}) ? "faulty" : "";
    list.children[place].firstChild.textContent = state === "good" ? name : `${name}: ${state}`;
  });
  channels.forEach(({trace}, place) => draw(list.children[place].lastChild, trace));
}

while (list) {
  if (!document.hidden) {
    const view = await fetch(list.dataset.from, {method: "POST"}).then(answer => answer.json()).catch(() => null);
    byId("closed").hidden = Boolean(view);
    showTraces(view ?? {problem: "There are no traces while the console is closed."});
  }
  await pause(250);
}
