# The example campaign, after Cocos et al. (2015). Its sentences are synthetic and model-labelled.
name: ear-findings
items: items.csv
controls: controls.csv
task:
  type: classify
  title: Normal or abnormal?
  instructions: >-
    Each highlighted sentence is from a report on a CT scan of the ear. Say whether it describes
    the named part of the ear as normal or abnormal. Judge that part alone, even if the sentence
    mentions others. Signs of surgery and suspected findings count as abnormal.
  labels: [normal, abnormal]
  examples:
    - text: The cochlea shows no sign of malformation.
      component: cochlea
      label: normal
      why: The problem is named only to rule it out.
    - text: Fluid has collected in several mastoid cells.
      component: mastoid
      label: abnormal
      why: These cells should hold air.
    - text: The drum is scarred, but the ear canal is patent.
      component: external auditory canal
      label: normal
      why: Patent means open. The scar is on another part.
    - text: A prosthesis stands in for the stapes.
      component: stapes
      label: abnormal
      why: Signs of surgery count as abnormal.
hit:
  items: 3
  controls: 1
  reward: 0.10
policy:
  name: agreement
  min_votes: 2
  agreement: 0.75
  max_votes: 9
budget: 600
marketplace: local
database: sqlite:///campaign.db
poll_seconds: 1
