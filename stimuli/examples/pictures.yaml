# A roving stream of drawn shapes, with scrambled ones as catch trials.
stimuli: {words: stimuli/pictures.csv, nonwords: stimuli/scrambled.csv}
design: {run_lengths: [3, 4, 5, 6], repetitions: 6, blocks: 2, catch_trials: 12, practice_trials: 10}
timing: {word: 0.5, isi: [0.6, 0.8]}
display: {picture_deg: 8}
simulation: {slope: -8, noise: 3}
