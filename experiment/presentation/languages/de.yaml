# The German texts. en.yaml explains them.
left: linken
right: rechten
instructions: |
  Sie sehen gleich einzelne Wörter nacheinander. Lesen Sie jedes Wort still für sich.

  Ab und zu ergeben die Buchstaben kein echtes Wort. Drücken Sie dann so schnell wie möglich mit dem $hand Zeigefinger die Taste $key. Bei echten Wörtern drücken Sie nichts.

  $questions

  Sitzen Sie ruhig und schauen Sie zwischen den Wörtern auf das Kreuz.

  Drücken Sie $key, um zu beginnen.
reading_instructions: |
  Sie sehen gleich einzelne Wörter nacheinander. Lesen Sie jedes Wort still für sich.

  $questions

  Sitzen Sie ruhig und schauen Sie zwischen den Wörtern auf das Kreuz.

  Drücken Sie $key, um zu beginnen.
feedback: |
  Erkannte Kunstwörter: $hits von $nonwords
  Tastendrücke bei echten Wörtern: $false_alarms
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
finished: Das war das letzte Wort. Vielen Dank!
quit: |
  Sitzung beenden? Sie kann später fortgesetzt werden.

  Eingabetaste: beenden
  Leertaste: weiter
about_questions: Manchmal folgt eine Frage. Drücken Sie $yes_key für Ja und $no_key für Nein.
question: |
  $question

  $yes_key: Ja
  $no_key: Nein
question_feedback: "Richtige Antworten: $correct von $questions"
