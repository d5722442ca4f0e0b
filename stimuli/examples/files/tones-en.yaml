# What the participant reads. $key is the response key, and $hand is one of the next two words.
left: left
right: right
instructions: |
  You will hear tones, one at a time.

  Now and then you will hear a hiss instead. When that happens, press $key with your $hand index finger, as quickly as you can. Press nothing for tones.

  Sit still, and keep your eyes on the cross.

  Press $key to begin.
reading_instructions: |
  You will hear tones, one at a time. Sit still, and keep your eyes on the cross.

  Press $key to begin.
feedback: |
  Hisses that you found: $hits of $nonwords
  Presses for tones: $false_alarms
practice_over: |
  That was the practice. Ask now if anything is unclear.

  $feedback

  Press the space bar to start.
block_over: |
  Block $block of $blocks is done. Rest for as long as you like.

  $feedback

  Press the space bar to go on.
resumed: |
  We will go on from where we stopped.

  Press $key with your $hand index finger when you are ready.
paused: |
  Pause

  Press the space bar to go on.
waiting: One moment, please.
finished: That was the last tone. Thank you!
