# Two conditions, with short and with long runs. For a real study, raise repetitions and catch_trials.
conditions:
  volatile: {design: {run_lengths: [2, 3, 4]}}
  stable: {design: {run_lengths: [5, 7, 8]}}
design: {repetitions: 4, blocks: 8, catch_trials: 24, practice_trials: 10}
timing: {word: 0.5, isi: [0.5, 0.7]}
analysis: {by: condition}
simulation: {slope: -8, noise: 2, levels: {volatile: {tau: 1.5}, stable: {tau: 8}}}
