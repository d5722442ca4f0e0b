# What takes the place of en.yaml's texts where the stimuli are not single written words.
sentence:
  instructions: |
    You will see sentences, one word at a time. Read each one silently, for its meaning.

    Now and then the letters after a sentence will not make a real word. When that happens, press $key with your $hand index finger, as quickly as you can.

    $questions

    Sit still, and keep your eyes on the middle of the screen. Try to blink only while the cross is there.

    Press $key to begin.
  reading_instructions: |
    You will see sentences, one word at a time. Read each one silently, for its meaning.

    $questions

    Sit still, and keep your eyes on the middle of the screen. Try to blink only while the cross is there.

    Press $key to begin.
  feedback: |
    Made-up words that you found: $hits of $nonwords
    Presses for real words: $false_alarms
  finished: That was the last sentence. Thank you!
picture:
  instructions: |
    You will see pictures, one at a time. Look at each one.

    Now and then a picture will be scrambled, or show nothing real. When that happens, press $key with your $hand index finger, as quickly as you can. Press nothing for the other pictures.

    $questions

    Sit still, and keep your eyes on the cross between the pictures.

    Press $key to begin.
  reading_instructions: |
    You will see pictures, one at a time. Look at each one.

    $questions

    Sit still, and keep your eyes on the cross between the pictures.

    Press $key to begin.
  feedback: |
    Odd pictures that you found: $hits of $nonwords
    Presses for other pictures: $false_alarms
  finished: That was the last picture. Thank you!
sound:
  instructions: |
    You will hear speech. Listen carefully.

    Now and then you will hear a word that does not exist. When that happens, press $key with your $hand index finger, as quickly as you can. Press nothing for real words.

    $questions

    Sit still, and keep your eyes on the cross.

    Press $key to begin.
  reading_instructions: |
    You will hear speech. Listen carefully.

    $questions

    Sit still, and keep your eyes on the cross.

    Press $key to begin.
  feedback: |
    Made-up words that you found: $hits of $nonwords
    Presses for real words: $false_alarms
  finished: That was the end. Thank you!
