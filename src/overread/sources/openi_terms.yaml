# The MeSH headings of Open-i that name each finding. Model-written; no clinician has reviewed it.
# `heading: [qualifiers]` counts only with one of those qualifiers; `heading: []` always counts.

atelectasis:
  pulmonary atelectasis: []
cardiomegaly:
  cardiomegaly: []
  cardiac shadow: [borderline, enlarged]
  heart: [enlarged]
  heart atria: [enlarged]
  heart ventricles: [enlarged]
consolidation:
  consolidation: []
edema:
  heart failure: []
  pulmonary congestion: []
  pulmonary edema: []
enlarged_cardiomediastinum:
  mediastinum: [enlarged, prominent]
fracture:
  fractures, bone: []
lung_lesion:
  cavitation: []
  mass: [lung, pleura, thorax]
  nodule: []
lung_opacity:
  airspace disease: []
  density: [lung, retrocardiac]
  infiltrate: []
  opacity: []
pleural_effusion:
  hemopneumothorax: []
  hemothorax: []
  hydropneumothorax: []
  pleural effusion: []
pleural_other:
  cicatrix: [pleura]
  fibrosis: [pleura]
  thickening: [pleura]
pneumonia:
  pneumonia: []
pneumothorax:
  hemopneumothorax: []
  hydropneumothorax: []
  pneumothorax: []
support_devices:
  catheters, indwelling: []
  implanted medical device: []
  medical device: []
  stents: []
  tube, inserted: []
