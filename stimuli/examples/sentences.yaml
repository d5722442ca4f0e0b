# Sentences with an expected or an anomalous word, on two lists. A language model wrote them, and they have no norms.
sentences: {table: stimuli/sentences.csv, per_block: 20}
analysis: {measure: anomaly}
simulation: {measure: anomaly, slope: -6, noise: 2}
