# Two conditions: does memory for categories shorten when the runs are short?
conditions:
  volatile: {design: {run_lengths: [2, 3, 4]}}
  stable: {design: {run_lengths: [6, 7, 8, 9]}}
simulation:
  slope: -6
  levels: {volatile: {tau: 1.5}, stable: {tau: 8}}
