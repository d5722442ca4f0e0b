"""A session's running totals, for the participant's feedback, the terminal and the operator's page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from study.log import Record
from study.plans import Cue
from study.trials import PRACTICE_BLOCK

COUNTS = ("nonwords", "hits", "words", "false_alarms", "questions", "correct")


class Progress:
    """Counts trials from log records. `blocks[n]` has each of the COUNTS."""

    def __init__(self, plan: Sequence[Record], word_seconds: float) -> None:
        self.trial = 0
        self.late_frames = 0
        self.screen = "starting"
        self.blocks: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._plan = plan
        self._total: Counter[str] = Counter()
        self._cues = [Cue.of(row, word_seconds) for row in plan]
        self._asks = any(cue.question for cue in self._cues)
        self._has_nonwords = any(row["kind"] == "nonword" for row in plan)
        self._elapsed = [0, *accumulate(cue.seconds + cue.isi for cue in self._cues)]

    def add(self, record: Record) -> None:
        if record["type"] == "stimulus":
            self.trial, self.screen = record["trial"], "trials"
        elif record["type"] == "screen":
            self.screen = record["name"]
        elif record["type"] == "start":
            self.screen = "starting"
        elif record["type"] == "end":
            self.screen = record["reason"]
        elif record["type"] == "trial_end":
            row = self._plan[record["trial"] - 1]
            shown, pressed = ("nonwords", "hits") if row["kind"] == "nonword" else ("words", "false_alarms")
            counts = {shown: 1, pressed: int(record["response_time"] is not None)}
            if answer := record.get("answer_given"):
                counts |= {"questions": 1, "correct": int(answer == self._cues[record["trial"] - 1].answer)}
            self.blocks[row["block"]].update(counts)
            if row["block"] != PRACTICE_BLOCK:
                self._total.update(counts)
            self.late_frames += record["late_frames"] or 0

    def state(self) -> dict[str, float | str]:
        """Return where the session stands. The time left is without breaks. After the practice, answers count anew."""
        block = self._plan[max(self.trial - 1, 0)]["block"]
        answers = self.blocks.get(block, Counter()) if block == PRACTICE_BLOCK else self._total
        return {
            "screen": self.screen,
            "trial": self.trial,
            "trials": len(self._plan),
            "block": block,
            "blocks": self._plan[-1]["block"],
            "minutes_left": (self._elapsed[-1] - self._elapsed[self.trial]) / 60,
            "late_frames": self.late_frames,
            **{name: answers[name] for name in COUNTS},
        }

    def line(self) -> str:
        """Return the progress as one line for a terminal."""
        return (
            "block {block}/{blocks}, trial {trial}/{trials}, {minutes_left:.0f} min left, "
            + "right answers {correct}/{questions}, " * self._asks
            + "hits {hits}/{nonwords}, false alarms {false_alarms}, " * (self._has_nonwords or not self._asks)
            + "late frames {late_frames}"
        ).format_map(self.state())
