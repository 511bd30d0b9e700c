# Chest X-ray findings. Model-written; no radiologist has reviewed it.
#
# A finding is never called absent while one in its `overlaps` is present or uncertain, since a
# reader could fairly give that shadow either name. `cardiopulmonary: false` marks findings that do
# not by themselves make the heart, lungs or pleura abnormal.

findings:
  atelectasis:
    words: atelectasis
    overlaps: [lung_opacity, consolidation, pneumonia]
  cardiomegaly:
    words: cardiomegaly
    overlaps: [enlarged_cardiomediastinum]
  consolidation:
    words: consolidation
    overlaps: [lung_opacity, pneumonia, edema, atelectasis]
  edema:
    words: pulmonary edema
    overlaps: [lung_opacity, consolidation]
  emphysema:
    words: emphysema
  enlarged_cardiomediastinum:
    words: an enlarged cardiomediastinal silhouette
    overlaps: [cardiomegaly]
    cardiopulmonary: false
  fibrosis:
    words: pulmonary fibrosis
  fracture:
    words: a fracture
    cardiopulmonary: false
  hernia:
    words: a hiatal or diaphragmatic hernia
    cardiopulmonary: false
  lung_lesion:
    words: a lung nodule or mass
  lung_opacity:
    words: a lung opacity
    overlaps:
      [atelectasis, consolidation, edema, fibrosis, hernia, lung_lesion, pleural_effusion,
       pleural_other, pneumonia]
  pleural_effusion:
    words: a pleural effusion
  pleural_other:
    words: pleural thickening or scarring
    overlaps: [fibrosis]
  pneumonia:
    words: pneumonia
    overlaps: [lung_opacity, consolidation]
  pneumothorax:
    words: a pneumothorax
  support_devices:
    words: a line, tube or other support device
    cardiopulmonary: false

# Where the first is present, the model is asked whether the second goes with it.
together:
  - [cardiomegaly, edema]
  - [cardiomegaly, pleural_effusion]
  - [consolidation, pleural_effusion]
  - [edema, pleural_effusion]
  - [lung_lesion, pleural_effusion]
  - [pleural_effusion, atelectasis]
  - [pneumothorax, pleural_effusion]
