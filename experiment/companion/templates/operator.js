// Follows state.json. It raises the banner on any page that has one, and fills the panel where there is one.
const byId = id => document.getElementById(id);
const BLUE = "var(--blue)", AXIS = "var(--axis)", MAX_BELIEFS = 10;
const COLOURS = [BLUE, "var(--orange)", "#009e73", "#cc79a7", "#e69f00", "var(--ink)"], LEGEND_COLUMNS = 3;
const SCREENS = {
  starting: "starting", instructions: "reading the instructions", resumed: "about to go on", trials: "running", question: "running",
  break: "on a break", paused: "paused", not_recording: "paused: no usable EEG", waiting: "stopping", finished: "finishing",
  confirm_recording: "waiting for you to confirm the recording", confirm_quit: "asking whether to quit",
};
const SAY = {
  terminal: {
    resume: "Keep the cap on, and run the same command with --resume.",
    summary: "Read the summary in the terminal before the cap comes off.",
    error: "Read the terminal, and mend what it names.",
    frozen: "If it stays so, end n400lab in its terminal or in the task manager.",
  },
  console: {
    resume: "Keep the cap on, and press Resume.",
    summary: "Read the summary before the cap comes off.",
    error: "Mend that first.",
    frozen: "If it stays so, press End the session.",
  },
}[byId("banner").dataset.front];
// Each banner's `status` takes the place of what the presenter last reported, and withdraws the health lines.
const BANNERS = {
  completed: {kind: "ended", status: "complete", headline: "The session is complete", advice: SAY.summary},
  quit: {kind: "waiting", status: "quit", headline: "You quit the session", advice: `It is not complete. ${SAY.resume}`},
  interrupted: {kind: "alarm", status: "stopped", headline: "The session was stopped with Ctrl+C", advice: SAY.resume},
  error: {kind: "alarm", status: "stopped", headline: "The session stopped with an error", advice: `${SAY.error} ${SAY.resume}`},
  unstarted: {kind: "alarm", status: "stopped", headline: "The session did not start", advice: "No trial was shown, and the ID is still free."},
  gone: {kind: "alarm", status: "stopped", headline: "The session has crashed", advice: `Its trials so far are saved. ${SAY.resume}`},
  frozen: {kind: "alarm", status: "frozen", headline: "The participant's screen has frozen", advice: `${SAY.frozen} ${SAY.resume}`},
  silent: {kind: "alarm", status: "unknown", headline: "The session is not answering",
    advice: `Look at the participant's screen. If the session goes on, this page will be back in a moment. If it has stopped: ${SAY.resume}`},
  no_console: {kind: "alarm", status: "unknown", headline: "The console has been closed",
    advice: "That does not stop the session, but this page can no longer warn you. Double-click the study's launcher to watch it again."},
  unfocused: {kind: "waiting", headline: "Another window has the keyboard",
    advice: "Responses still count, but P, Escape, Enter and the space bar do not. Click the participant's window when you have finished here."},
};
const SIGNS = {alarm: "⚠ ALARM:", waiting: "●", ended: "✓"}, TITLE = document.title;
const POLL_MS = 400, PATIENCE_MS = 2000;
const put = (id, text) => { if (byId(id).textContent !== text) byId(id).textContent = text; };
const signed = value => value.toFixed(2).replace("-", "−");
const scale = (low, high, from, to) => value => from + (value - low) / (high - low || 1) * (to - from);

function shape(name, attributes, text = "") {
  const element = document.createElementNS(byId("erp").namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}
const label = (x, y, text, anchor = "end") => shape("text", {x, y, "text-anchor": anchor}, text);
const line = (points, stroke, width = 2) =>
  shape("polyline", {points: points.join(" "), fill: "none", stroke, "stroke-width": width});

function drawBeliefs(beliefs) {
  byId("beliefs").parentNode.hidden = beliefs.length < 2;
  const shown = beliefs.length > MAX_BELIEFS ? [...beliefs].sort((a, b) => b[1] - a[1]).slice(0, MAX_BELIEFS) : beliefs;
  const width = scale(0, Math.max(0.4, ...shown.map(belief => belief[1])), 0, 300);
  byId("beliefs").replaceChildren(...shown.flatMap(([name, p], row) => [
    label(125, 14 + 20 * row, name.slice(0, 18)),
    shape("rect", {x: 132, y: 3 + 20 * row, width: width(p), height: 14, fill: BLUE}),
    label(138 + width(p), 14 + 20 * row, `${Math.round(100 * p)}%`, "start"),
  ]));
}

function drawTrace(trace, measure) {
  byId("trace").parentNode.hidden = !trace.length;
  if (!trace.length) return;
  put("measure", measure.replaceAll("_", " ").replace("bayesian", "Bayesian"));
  const values = trace.map(point => point[1]), top = Math.max(...values), bottom = Math.min(0, ...values);
  const first = trace[0][0], last = trace.at(-1)[0], x = scale(first, last, 45, 470), y = scale(bottom, top, 178, 10);
  byId("trace").replaceChildren(
    line([[45, 10], [45, 178], [470, 178]], AXIS, 1), label(40, 14, signed(top)), label(40, 182, bottom ? signed(bottom) : "0"),
    label(45, 195, `trial ${first}`, "start"), label(470, 195, last),
    line(trace.map(([trial, value]) => [x(trial), y(value)]), BLUE));
}

function drawErp({times, means, counts}, [start, stop]) {
  const top = Math.ceil(Math.max(1, ...Object.values(means).flat().map(Math.abs)));
  const names = means.deviant || means.standard ? ["standard", "deviant"] : Object.keys(means).sort();
  const upper = 8 + 14 * Math.ceil(names.length / LEGEND_COLUMNS);
  const x = scale(times[0], times.at(-1), 45, 455), y = scale(-top, top, 178, upper);
  byId("erp").replaceChildren(
    shape("rect", {x: x(start), y: upper, width: x(stop) - x(start), height: 178 - upper, fill: "var(--panel)"}),
    line([[45, y(0)], [455, y(0)]], AXIS, 1), line([[x(0), upper], [x(0), 178]], AXIS, 1),
    label(40, upper + 4, `+${top}`), label(40, y(0) + 4, "0"), label(40, 182, `−${top}`),
    ...[0, 200, 400, 600, 800].map(ms => label(x(ms / 1000), 195, `${ms} ms`, "middle")),
    ...names.flatMap((name, place) => {
      const left = 45 + 145 * (place % LEGEND_COLUMNS), row = 8 + 14 * Math.floor(place / LEGEND_COLUMNS);
      return !means[name] ? [] : [
        line(means[name].map((value, index) => [x(times[index]), y(value)]), COLOURS[place]),
        line([[left, row], [left + 16, row]], COLOURS[place]), label(left + 21, row + 4, `${name.slice(0, 14)} (${counts[name]})`, "start"),
      ];
    }));
}

function bannerOf({presenter, progress: {screen}, source, recording, problem}) {
  const starting = presenter === "starting";
  const ending = (!starting && BANNERS[screen]) || (presenter !== "unfocused" && BANNERS[presenter]);
  if (ending) return ending;
  if (problem || (source === "builtin" && !recording && !starting)) return {
    kind: "alarm", headline: source === "builtin" ? "No usable EEG is being saved" : "The EEG has a fault",
    advice: `${problem ?? "Check the amplifier, its battery and cable, and its LSL program."} The session pauses at the next trial.`,
  };
  return BANNERS[presenter];
}

function healthOf({source, recording, eeg}, banner) {
  if (banner?.status) return [];
  if (banner?.kind === "alarm") return [["bad", `${banner.headline}.`]];
  const items = [["good", "The presenter is running."]];
  if (recording) items.push(["good", `The EEG is being saved to ${recording}.`]);
  else if (source === "builtin") items.push(["note", "The recording is starting."]);
  else items.push(["note", source === "none" ? "This session has no EEG." : "Another program saves the EEG: check it there."]);
  if (eeg?.problem) items.push(["bad", eeg.problem]);
  else if (eeg) {
    const bad = Object.entries(eeg.bad_channels).map(([name, fault]) => `${name} (${fault})`).join(", ");
    items.push(["good", eeg.stream], bad ? ["bad", `Bad channels: ${bad}`] : ["good", "No channel is flat or noisy."]);
  }
  return items;
}

function announce(state, banner, detail) {
  byId("banner").hidden = !banner;
  byId("banner").className = banner?.kind ?? "";
  put("headline", banner?.headline ?? "");
  put("advice", [detail, banner?.advice].filter(Boolean).join("\n"));
  document.title = banner ? `${SIGNS[banner.kind]} ${banner.headline} – ${TITLE}` : TITLE;
  if (!byId("status")) return;
  document.body.classList.toggle("old", Boolean(banner?.status) && banner.kind === "alarm");
  if (!state) return put("status", banner ? `The session's state: ${banner.status}` : "The session is starting.");
  const p = state.progress, block = p.block ? `Block ${p.block} of ${p.blocks}` : "Practice";
  const doing = banner?.status ?? SCREENS[state.presenter] ?? SCREENS[p.screen] ?? p.screen;
  put("status", `${block}, trial ${p.trial} of ${p.trials}: ${doing}`);
  byId("health").replaceChildren(...healthOf(state, banner).map(([className, textContent]) =>
    Object.assign(document.createElement("li"), {className, textContent})));
}

function show(state) {
  const {progress: p, eeg} = state;
  byId("bar").value = p.trial / p.trials;
  put("left", `${Math.ceil(p.minutes_left)} min`);
  put("hits", `${p.hits} of ${p.nonwords}`);
  put("false-alarms", `${p.false_alarms} of ${p.words}`);
  put("answers", `${p.correct} of ${p.questions}`);
  byId("answers").parentNode.hidden = !p.questions;
  for (const id of ["hits", "false-alarms"]) byId(id).parentNode.hidden = Boolean(p.questions && !p.nonwords);
  put("late", p.late_frames);
  drawBeliefs(state.beliefs);
  drawTrace(state.trace, state.measure);
  if (eeg?.epochs) put("rejected", `${Math.round(100 * eeg.rejected / eeg.epochs)}% of ${eeg.epochs}`);
  if (eeg?.erp) drawErp(eeg.erp, eeg.window);
  if (eeg?.slope) {
    const {estimate, low, high, trials} = eeg.slope;
    put("slope", `${signed(estimate)} µV from the least to the most surprising word ` +
      `(95% interval ${signed(low)} to ${signed(high)}; ${trials} trials).`);
  }
}

let last = null;
async function refresh() {
  let slow = false;
  const state = await fetch("/state.json", {signal: AbortSignal.timeout(PATIENCE_MS)}).then(answer => answer.json())
    .catch(error => { slow = error.name === "TimeoutError"; });
  if (state && state.id !== byId("banner").dataset.id) return location.reload();
  setTimeout(refresh, POLL_MS);
  let banner;
  if (!state) {
    const known = last && bannerOf(last), inConsole = byId("banner").dataset.front === "console";
    banner = inConsole && !slow ? BANNERS.no_console : known?.status && known !== BANNERS.frozen ? known : BANNERS.silent;
  } else if (state.progress) {
    banner = bannerOf(last = state);
    if (byId("status")) show(state);
  } else if (state.ending) banner = BANNERS[state.ending];
  else if (last) return;  // a companion that was started again is catching up
  announce(last, banner, state?.detail);
  document.dispatchEvent(new CustomEvent("session", {detail: {...state, status: banner?.status}}));
}
navigator.locks?.request(`awake ${Math.random()}`, () => new Promise(() => {}));  // or browsers put a hidden tab to sleep
refresh();
