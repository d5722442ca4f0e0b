# What the participant reads. To change it, copy this file into your study and name it in display.texts.
# $key is the response key and $hand is one of the next two words. $questions stands for about_questions, if the
# plan asks any. en-stimuli.yaml has the wording for sentences, pictures and sounds.
left: left
right: right
instructions: |
  You will see words, one at a time. Read each one silently.

  Now and then the letters will not make a real word. When that happens, press $key with your $hand index finger, as quickly as you can. Press nothing for real words.

  $questions

  Sit still, and keep your eyes on the cross between the words.

  Press $key to begin.
# For a plan with no non-words.
reading_instructions: |
  You will see words, one at a time. Read each one silently.

  $questions

  Sit still, and keep your eyes on the cross between the words.

  Press $key to begin.
feedback: |
  Made-up words that you found: $hits of $nonwords
  Presses for real words: $false_alarms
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
finished: That was the last word. Thank you!
quit: |
  Quit the session? It can be resumed later.

  Enter: quit
  Space bar: go on
about_questions: Sometimes a question will follow. Press $yes_key for yes and $no_key for no.
question: |
  $question

  $yes_key: yes
  $no_key: no
question_feedback: "Right answers: $correct of $questions"
