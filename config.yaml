# Settings of an n400lab study. A key that is left out keeps the value shown here.

# The version of this file's layout. Leave it as it is.
format: 1

# The word lists: CSV, TSV or xlsx files, with paths relative to this file.
stimuli:
  # The nouns, in the columns `word` and `category`.
  words: stimuli/words.csv
  # The non-words for catch trials, in the column `word`.
  nonwords: stimuli/nonwords.csv
  # The language of the lists and of the instructions, as a code such as de or en.
  language: de
  # Your names for the lists' columns, such as {word: Wort, category: Kategorie, nonword: Pseudowort}.
  columns: {}
  # Your own lexicon for `pilot`, with the columns `word` and, if you have it, `frequency`. Else
  # wordfreq's.
  lexicon: null
  # The unit of your lexicon's frequencies; counts must be those of a whole corpus. Left empty, it is
  # worked out.
  lexicon_unit: null
  # A table of embeddings or feature norms, with a `word` column, by which `pilot` judges the
  # categories.
  vectors: null

# The roving stream: runs of nouns from one category, with non-words among them.
design:
  # How many nouns a run may have. Each length is used equally often.
  run_lengths: [4, 5, 6, 7, 8]
  # How often each noun is shown.
  repetitions: 30
  # The number of blocks, with a break after each.
  blocks: 12
  # With `conditions`, how many blocks of one condition come together.
  blocks_in_a_row: 1
  # The number of non-words, to which the participant presses a key.
  catch_trials: 200
  # The fewest and the most nouns before each non-word.
  catch_gap: [8, 24]
  # The number of trials before the first block. They are never analysed.
  practice_trials: 20
  # `tau` orders the runs to measure tau better; `models` to tell surprise from a mere switch of
  # category. `measures` tells Bayesian surprise from prediction error, and chooses its own run lengths
  # to do so.
  optimize: null
  # The largest share of runs that go back to the category before last, a pattern that participants
  # could learn. Left empty, it is 0.25, or 0.5 in an optimised plan.
  max_return_rate: null

# Durations in seconds. The screen shows each for the nearest whole number of frames.
timing:
  # How long each word stays on the screen.
  word: 1.0
  # The shortest and the longest fixation cross after a word.
  isi: [0.65, 0.95]

# Named conditions, which share the blocks, repetitions and catch trials equally. Each can have its
# own `stimuli` (`words`, `nonwords`), `design` (`run_lengths`, `max_return_rate`), `timing` (`word`,
# `isi`) and `visual_noise` (0 to 1). An example: {usual: {}, fast: {timing: {word: 0.4}}}.
conditions:

# Sentences from a table, shown word by word. Durations are in seconds.
sentences:
  # A table with the columns `item`, `condition` and `sentence`. If you name one, the study shows its
  # sentences in place of the word lists, and this section takes the place of `design` and `timing`.
  table: null
  # Your names for the table's columns, such as {sentence: Satz, condition: Bedingung}.
  columns: {}
  # How long each word stays on the screen.
  word: 0.3
  # What each letter adds to `word`, so that long words stay longer.
  per_letter: 0.0
  # How long the screen is empty between two words.
  blank: 0.2
  # How long the screen is empty after a sentence's last word. Any question comes after that.
  end_blank: 1.0
  # The shortest and the longest fixation cross before the next sentence.
  pause: [1.0, 1.5]
  # The most sentences between two breaks.
  per_block: 40
  # The most sentences of one condition that follow each other.
  max_in_a_row: 3

# The participant's screen.
display:
  # The width of the picture. Measure it: the size of the text depends on it.
  width_cm: 53.0
  # The distance from the eyes to the screen.
  distance_cm: 70.0
  # Which screen to use; 0 is the first.
  screen: 0
  # The font. Noto Sans comes with PsychoPy.
  font: Noto Sans
  # The size of the font, in degrees of visual angle.
  text_height_deg: 1.5
  # The longer side of each picture, in degrees of visual angle. Left empty, pictures keep their own
  # pixels.
  picture_deg: null
  # A YAML file with instructions of your own. Left empty, they are in `stimuli.language` (de or en).
  texts: null
  # Whether a square in the top left corner turns white with each word, for a photodiode.
  photodiode: false
  # The photodiode's channel in the EEG stream. If it is named, each session measures its own `lsl_lag`.
  photodiode_channel: null
  # The seconds from a trigger to light on the screen. A session keeps its own, and the analysis applies
  # it.
  lag: 0.0
  # The seconds from an LSL marker to light in the EEG stream, as `check` measures it. There it replaces
  # `lag`.
  lsl_lag: null

# The sound card, for lists that name sound files.
sound:
  # The sound card's name, or a part of it. Left empty, it is the system's default.
  device: null
  # The EEG stream's channel that picks up the sound. If it is named, each session measures its own
  # `lsl_lag`.
  channel: null
  # The seconds from the start that the sound card reports to sound in the ear. A session keeps its own,
  # and the analysis applies it.
  lag: 0.0
  # The seconds from that start to sound in the EEG stream, as `check` measures it. There it replaces
  # `lag`.
  lsl_lag: null

# The participant's answer to a non-word.
response:
  # The keys for the left and the right hand. Participants get one or the other in turn.
  keys: [f, j]
  # How many blocks a behavioural pilot (`run --pilot`) has after the practice.
  pilot_blocks: 2

# Lab Streaming Layer, which carries markers and EEG between programs.
lsl:
  # `machine` looks for streams on this computer only; `lab` on the local network too, which can then
  # read the subject's ID and these settings.
  scope: machine
  # With `scope: lab`, the addresses of the other computers, for a network that blocks LSL's own search.
  peers: []
  # The port of the operator's page on 127.0.0.1. If it is taken, a free one is used.
  page_port: 8400

# Hardware triggers beside LSL, for labs that record in ActiView or BrainVision Recorder.
triggers:
  # The trigger box's serial port, such as COM3 or /dev/ttyUSB0.
  serial_port: null
  # The serial port's speed, from the trigger box's manual.
  baud_rate: 115200
  # The parallel port: an address such as 0x378 on Windows, or a device such as /dev/parport0 on Linux.
  parallel_port: null
  # Whether a zero follows each code. Turn it off for a box that ends its own pulses, as BioSemi's does.
  reset: true

# The learners whose surprise is computed live and fitted to the EEG.
model:
  # The learner's memory, in words, during a session. The analysis estimates its own.
  tau: 3.0
  # The count that each category or feature starts with, which is never forgotten.
  prior: 1.0
  # A table with a `word` column and a column from 0 to 1 for each feature. It adds `feature_surprise`.
  features: null
  # A table with a `word` column and a column for each dimension. It adds `embedding_surprise`.
  embeddings: null
  # How much a word varies around its context, as a multiple of the embeddings' variance. More learns
  # slower.
  embedding_noise: 1.0
  # A network from `n400lab semantics train`, for sessions of sentences. It adds `network_surprisal` and
  # more.
  network: null
  # A causal language model's folder or hub name, such as openai-community/gpt2. It adds `lm_surprisal`.
  language_model: null
  # Python files with learners of your own. They are run, so list only files that you trust.
  learners: []

# Where the EEG comes from.
recording:
  # `builtin` records the LSL stream to XDF; `external` leaves it to another program; `none` has no EEG.
  source: builtin
  # The name of the amplifier's LSL stream. Needed only where there are several EEG streams.
  stream: null
  # The unit of a stream or file that states none, or one that cannot be true.
  unit: null
  # For an LSL stream that sends counts and no scaling factor: the size of one count, in `unit` or else
  # in µV.
  gain: null
  # For BioSemi channels named A1 to B32: the cap that gives them their places, such as `biosemi64`.
  cap: null
  # New names for the amplifier's channels, such as {EXG1: M1, EXG2: M2}.
  channel_names: {}
  # The electrode that the amplifier measured against, if it is missing from the recording or is all
  # zeros.
  online_reference: null
  # By how many seconds an LSL stream's time stamps may be off, as by stepping back, before they are
  # doubted.
  max_jitter: 0.01
  # For recordings with no log: the category that each trigger stands for, such as {1: bird, 2: tool, 9:
  # nonword}.
  categories: {}

# From a recording to epochs. An empty list turns a step off.
preprocessing:
  # The channels whose average is the reference, or `[average]` for all of them.
  reference: [M1, M2]
  # The channels around the eyes. Write [] for a cap that has none.
  eog: [LO1, LO2, SO1, IO1]
  # How blinks are removed: by `regression` on the eye channels, or by `ica`, which can do without them.
  correction: regression
  # The most components that ICA looks for.
  ica_components: 20
  # The seed of ICA's random start.
  ica_seed: 0
  # Components to remove in place of the automatic choice, by their numbers on the quality page, such as
  # {"07": [0, 3], 12/2: []}.
  ica_remove: {}
  # Whether the eye channels get the EEG's reference too. Leave it off for bipolar ones, such as VEOG.
  reference_eog: false
  # Channels that hold no EEG. Those with names such as EXG7, ECG or AUX need not be listed.
  ignore: []
  # Channels to interpolate, for a subject or for one session, such as {"07": [T7, Fp1], 12/2: [Oz]}.
  bad_channels: {}
  # Whether channels that are flat or extremely noisy for most of a recording are interpolated too.
  find_bad_channels: true
  # The pass band of the zero-phase Butterworth filter, in Hz. A low edge of 0 leaves slow drifts in.
  band: [0.023, 30.0]
  # The order of that filter, which runs once forwards and once backwards.
  filter_order: 2
  # The time around each onset that is corrected for blinks and searched for artefacts, in seconds.
  epoch: [-0.1, 0.9]
  # A trial is rejected where a channel goes beyond this many µV, up or down.
  max_voltage: 200.0
  # A trial is rejected where a channel changes by more than this many µV in a millisecond.
  max_step: 50.0
  # A trial is rejected where a channel changes by more than this many µV within `range_window`.
  max_range: 200.0
  # The time within which `max_range` holds, in seconds.
  range_window: 0.2
  # A trial is rejected where a channel is flat: it changes by less than this many µV in 100 ms.
  min_range: 0.05
  # The time whose mean is taken off each epoch, in seconds.
  baseline: [-0.1, 0.0]
  # Where the finished epochs end, in seconds.
  crop: 0.8
  # The rate of the finished epochs, in Hz.
  sampling_rate: 128

# What counts as the N400, and how it is tested.
analysis:
  # The channels to average: a list, or `fronto-central` or `centro-parietal`.
  roi: [F3, F1, Fz, F2, F4, FC3, FC1, FCz, FC2, FC4, C3, C1, Cz, C2, C4]
  # The time after the word's onset to average, in seconds.
  window: [0.3, 0.5]
  # Trials whose amplitude is beyond this many µV, up or down, are left out of the mixed models.
  max_amplitude: 75.0
  # The memory lengths, in words, of the tau scan. The continuous estimate also looks from 0.1 to 300.
  taus: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0]
  # Columns of the trials or of the word list that enter every mixed model, such as [trial, length].
  covariates: []
  # The nuisance terms of the adjusted model. Take one out only if it is itself what you study.
  adjust_for: [blocks, time, after_nonword, block_start, repetition, word_position]
  # The learner's measure to follow over participants, time and channels. Left empty, it is Bayesian
  # surprise, unless another learner wins the comparison or only another measure has an effect. A
  # numeric column of the trials or of the word list, such as cloze, is tested in place of the learners,
  # and so is a column that names conditions.
  measure: null
  # A column of groups or conditions, such as group. Each gets its own slope and tau, and these are
  # compared.
  by: null
  # Whether to analyse sessions together although their timing, word lists or categories differ.
  pool: false
  # Whether to fit the mixed model at every pair of channel and time point, which takes longer.
  map: false
  # The number of random sign flips in each permutation test.
  permutations: 2000

# Single-trial tables to analyse in place of sessions. Paths are relative to the folder that is
# analysed.
tables:
  # A table with a row for each trial, or a folder of such tables.
  trials: null
  # The same trials' ROI mean over time: a table or folder whose columns are named by their time.
  time_courses: null
  # The same trials' mean over the window: a table or folder whose columns are named by their channel.
  channel_means: null
  # Your names for the columns of these tables, such as {amplitude: N400, item: word_no}.
  columns: {}
  # A table that gives each item's category and covariates.
  items: null
  # Your names for its columns, such as {item: ID, category: Kategorie}.
  item_columns: {}
  # The unit of the EEG in these tables.
  unit: uV

# The made-up participants of `simulate`, `run --simulate` and `power`. Real sessions ignore this
# section.
simulation:
  # The planted effect: µV in the ROI and window, from the least to the most surprising word.
  slope: -0.74
  # How much the effect differs between participants, in the units of `slope`. Left empty, it is 0.44 µV
  # over the measure's range, the most that the paper's data suggest, or 0 if there is no effect.
  slope_sd: null
  # What the planted effect follows: a learner's measure, or a numeric column of the plan. For a column,
  # `slope` is in µV for each of its units.
  measure: bayesian_surprise
  # The simulated participant's memory. Left empty, it is `model.tau`.
  tau: null
  # The column whose values `levels` names: one of the plan, or one of participants.tsv such as `group`.
  by: condition
  # A `slope` or `tau` of its own for a condition or group, or a `shift` in µV of its mean amplitude. An
  # example: {fast: {tau: 1.5}, slow: {tau: 8, slope: -1}}.
  levels: {}
  # How much the amplitude differs between trials, as its standard deviation in µV.
  noise: 10.89
  # A real recording to use as the background, at its own size, in place of 1/f noise.
  background: null
  # How much the mean amplitude differs between participants, in µV.
  subject_sd: 1.58
  # How much the mean amplitude differs between words, in µV.
  item_sd: 0.42
  # How much a participant's mean amplitude differs between blocks, in µV.
  block_sd: 1.3
  # µV for each unit of log lag since the same word. The default is an exploratory finding in the
  # paper's data.
  repetition: -0.19
  # µV added to the word after a non-word.
  after_nonword: 0.0
  # µV added to each block's first word.
  block_start: 0.0
  # µV added at the start of a session, of which about a third is left after 100 trials.
  early_drift: 0.0
  # µV by which the amplitude changes steadily from the first trial to the last.
  drift: 0.0
  # µV added from each word of a sentence to the next. Roving runs get none.
  word_position: 0.0
  # The share of trials that `power` takes to be rejected or missing. The paper lost 2%.
  lost_trials: 0.02
  # How often the participant blinks.
  blinks_per_minute: 12.0
  # The amplifier's rate in Hz.
  sampling_rate: 256
  # The number of scalp channels. The ROI, the reference and the eye channels are always there.
  channels: 32
