# What takes the place of de.yaml's texts where the stimuli are not single written words.
sentence:
  instructions: |
    Sie sehen gleich Sätze, Wort für Wort. Lesen Sie jeden Satz still für sich und achten Sie auf seinen Inhalt.

    Ab und zu ergeben die Buchstaben nach einem Satz kein echtes Wort. Drücken Sie dann so schnell wie möglich mit dem $hand Zeigefinger die Taste $key.

    $questions

    Sitzen Sie ruhig und schauen Sie auf die Mitte des Bildschirms. Blinzeln Sie möglichst nur, solange das Kreuz zu sehen ist.

    Drücken Sie $key, um zu beginnen.
  reading_instructions: |
    Sie sehen gleich Sätze, Wort für Wort. Lesen Sie jeden Satz still für sich und achten Sie auf seinen Inhalt.

    $questions

    Sitzen Sie ruhig und schauen Sie auf die Mitte des Bildschirms. Blinzeln Sie möglichst nur, solange das Kreuz zu sehen ist.

    Drücken Sie $key, um zu beginnen.
  feedback: |
    Erkannte Kunstwörter: $hits von $nonwords
    Tastendrücke bei echten Wörtern: $false_alarms
  finished: Das war der letzte Satz. Vielen Dank!
picture:
  instructions: |
    Sie sehen gleich einzelne Bilder nacheinander. Schauen Sie jedes Bild an.

    Ab und zu ist ein Bild zerstückelt oder zeigt nichts Echtes. Drücken Sie dann so schnell wie möglich mit dem $hand Zeigefinger die Taste $key. Bei den anderen Bildern drücken Sie nichts.

    $questions

    Sitzen Sie ruhig und schauen Sie zwischen den Bildern auf das Kreuz.

    Drücken Sie $key, um zu beginnen.
  reading_instructions: |
    Sie sehen gleich einzelne Bilder nacheinander. Schauen Sie jedes Bild an.

    $questions

    Sitzen Sie ruhig und schauen Sie zwischen den Bildern auf das Kreuz.

    Drücken Sie $key, um zu beginnen.
  feedback: |
    Erkannte auffällige Bilder: $hits von $nonwords
    Tastendrücke bei anderen Bildern: $false_alarms
  finished: Das war das letzte Bild. Vielen Dank!
sound:
  instructions: |
    Sie hören gleich gesprochene Sprache. Hören Sie aufmerksam zu.

    Ab und zu hören Sie ein Wort, das es nicht gibt. Drücken Sie dann so schnell wie möglich mit dem $hand Zeigefinger die Taste $key. Bei echten Wörtern drücken Sie nichts.

    $questions

    Sitzen Sie ruhig und schauen Sie auf das Kreuz.

    Drücken Sie $key, um zu beginnen.
  reading_instructions: |
    Sie hören gleich gesprochene Sprache. Hören Sie aufmerksam zu.

    $questions

    Sitzen Sie ruhig und schauen Sie auf das Kreuz.

    Drücken Sie $key, um zu beginnen.
  feedback: |
    Erkannte Kunstwörter: $hits von $nonwords
    Tastendrücke bei echten Wörtern: $false_alarms
  finished: Das war das Ende. Vielen Dank!
