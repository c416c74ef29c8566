- id: unmoor-lint
  name: unmoor lint
  description: Find Kubernetes manifests that will leave a pod stuck on its volume
  language: system
  entry: unmoor lint
  # A workload's claim is often in a file that did not change, so whole folders are read.
  args: [--filename=.]
  pass_filenames: false
  files: \.(ya?ml|json)$
