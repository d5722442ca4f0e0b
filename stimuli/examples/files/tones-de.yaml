# What the participant reads. $key is the response key, and $hand is one of the next two words.
left: linken
right: rechten
instructions: |
  Sie hören gleich einzelne Töne nacheinander.

  Ab und zu hören Sie stattdessen ein Rauschen. Drücken Sie dann so schnell wie möglich mit dem $hand Zeigefinger die Taste $key. Bei Tönen drücken Sie nichts.

  Sitzen Sie ruhig und schauen Sie auf das Kreuz.

  Drücken Sie $key, um zu beginnen.
reading_instructions: |
  Sie hören gleich einzelne Töne nacheinander. Sitzen Sie ruhig und schauen Sie auf das Kreuz.

  Drücken Sie $key, um zu beginnen.
feedback: |
  Erkanntes Rauschen: $hits von $nonwords
  Tastendrücke bei Tönen: $false_alarms
practice_over: |
  Das war die Übung. Fragen Sie jetzt, falls etwas unklar ist.

  $feedback

  Drücken Sie die Leertaste, um zu beginnen.
block_over: |
  Block $block von $blocks ist geschafft. Ruhen Sie sich aus, so lange Sie möchten.

  $feedback

  Weiter geht es mit der Leertaste.
resumed: |
  Wir machen dort weiter, wo wir aufgehört haben.

  Drücken Sie mit dem $hand Zeigefinger die Taste $key, wenn Sie bereit sind.
paused: |
  Pause

  Weiter geht es mit der Leertaste.
waiting: Einen Moment, bitte.
finished: Das war der letzte Ton. Vielen Dank!
