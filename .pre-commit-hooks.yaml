- id: tf1migrate
  name: tf1migrate
  description: Migrate TensorFlow 1 code in place, and fail on what is left for a person.
  entry: tf1migrate rewrite
  language: python
  types_or: [python, jupyter]
  # Edits that span files are made together, so all the files go to one process.
  require_serial: true

- id: tf1migrate-check
  name: tf1migrate --check
  description: Fail on TensorFlow 1 code and on faulty tf.data pipelines, and change nothing.
  entry: tf1migrate rewrite --check
  language: python
  types_or: [python, jupyter]
  require_serial: true
