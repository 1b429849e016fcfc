# The image demos, after Hutt et al. `demo --task score|rank|compare` draws the images, whose
# clumpiness is known, and writes this campaign beside them with the type that was asked for.
name: clumpiness
items: items.csv
controls: controls.csv
task:
  type: compare
  title: How clumpy are the chloroplasts?
  instructions: >-
    Each drawing shows the green chloroplasts of one cell. In some cells they are spread evenly,
    and in others they have gathered into clumps. Go by how tightly they are gathered, not by where
    they are or how bright.
  labels: [not clumpy, clumpy]
  scale: {min: 1, max: 7, step: 1, low: evenly spread, high: tightly clumped}
  examples:
    - {image: examples/1.png, label: "1", why: The gaps are all about the same size.}
    - {image: examples/3.png, label: "3", why: Groups are beginning to form.}
    - {image: examples/7.png, label: "7", why: Every chloroplast is in a tight clump.}
  tutorial: true
  twins: 0.25
hit:
  items: 3
  controls: 0.5
  reward: 0.10
# The paper's workers are often wrong, so each image needs many of them.
policy:
  min_votes: 5
  max_votes: 15
  agreement: 0.66
  comparisons: 30
workers:
  accuracy_floor: 0  # as in the paper, nobody is sent away
budget: 600
poll_seconds: 1
