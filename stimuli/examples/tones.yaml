# A roving stream of tones at five pitches, with bursts of noise as catch trials.
stimuli: {words: stimuli/tones.csv, nonwords: stimuli/noises.csv}
design: {run_lengths: [3, 4, 5, 6], repetitions: 6, blocks: 2, catch_trials: 12, practice_trials: 10}
timing: {isi: [0.9, 1.1]}
display: {texts: texts.yaml}
simulation: {slope: -8, noise: 3}
