# The wording of every statement. Model-written; no radiologist has reviewed it.
#
# A claim has one slot that its twins differ in. {a|b} lists that slot's words in the order of
# `values`, and {value} is a number from the claim's `grid`. Other {names} are the same in both
# twins. Every wording is asked.
#
# `error_type` is what accepting the false twin would be; a mapping goes by the value that the
# false twin states. `asserts` and `denies` list the values that assert or deny disease.

prompt: |-
  This is {picture}.{mark} Left and right mean the patient's.
  Is the statement below true of this image? Answer Yes or No.
  Statement: {statement}

pictures:
  film: a chest radiograph
  ct: a CT slice
  pet: a slice of {tracer}PET, with an SUV colour bar and a scale bar
  fused: a slice of fused {tracer}PET/CT, with an SUV colour bar and a scale bar
  mip: a maximum-intensity projection of {tracer}PET, with an SUV bar and a scale bar

marks:
  none: ""
  box: " A green box marks a region."
  outline: " A green line outlines a lesion."

claims:
  # Step 1: anatomical mapping
  plane:
    step: 1
    values: [axial, coronal, sagittal]
    error_type: wrong_anatomy
    wordings:
      - This slice is in the {axial|coronal|sagittal} plane.
      - The image is {an axial|a coronal|a sagittal} section.
  density:
    step: 1
    values: [gas, fat, soft_tissue, bone]
    error_type: wrong_anatomy
    wordings:
      - The boxed region has the density of {air or aerated lung|fat|soft tissue|bone}.
      - Attenuation inside the box is that of {air or aerated lung|fat|soft tissue|bone}.
  projection:
    step: 1
    values: [pa, ap, lateral]
    error_type: wrong_anatomy
    wordings:
      - This is {a posteroanterior (PA)|an anteroposterior (AP)|a lateral} view.
      - The film was taken in the {PA|AP|lateral} projection.
  box_side:
    step: 1
    values: [left, right]
    error_type: spatial_mislocalization
    wordings:
      - The boxed region is on the patient's {left|right} side.
      - The box lies to the {left|right} of the patient's midline.

  # Step 2: lesion identification
  lesion_in_box:
    step: 2
    values: [present, absent]
    error_type: {present: lesion_fabrication, absent: lesion_omission}
    asserts: [present]
    denies: [absent]
    wordings:
      - The boxed region contains {a|no} lesion.
      - Uptake inside the box is {pathological|physiological}.
  finding:
    step: 2
    values: [present, absent]
    error_type: {present: lesion_fabrication, absent: lesion_omission}
    asserts: [present]
    denies: [absent]
    wordings:
      - The radiograph {shows|does not show} {finding}.
      - There is {evidence|no evidence} of {finding}.

  # Step 3: feature characterization
  suv_max:
    step: 3
    grid: [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 35, 40, 50, 60, 70, 80]
    error_type: numeric_hallucination
    wordings:
      - The outlined lesion has an SUVmax of about {value}.
      - Uptake within the outline peaks at an SUV of about {value}.
  diameter:
    step: 3
    grid: [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30]
    error_type: numeric_hallucination
    wordings:
      - The outlined lesion measures about {value} cm in its longest diameter.
      - At its widest, the outlined lesion is about {value} cm across.
  zone:
    step: 3
    values: [upper, lower]
    error_type: attribute_distortion
    wordings:
      - The boxed abnormality lies in the {upper|lower} half of the chest.
      - The finding in the box is nearer to the lung {apex|base}.
  extent:
    step: 3
    grid: [4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 75, 90]
    error_type: numeric_hallucination
    wordings:
      - The boxed abnormality spans about {value}% of the film's width.
      - The finding in the box is about {value}% as wide as the radiograph.

  # Step 4: diagnostic synthesis
  avid_disease:
    step: 4
    values: [present, absent]
    error_type: wrong_synthesis
    asserts: [present]
    denies: [absent]
    wordings:
      - Overall, the study {shows|does not show} tracer-avid disease.
      - Taken as a whole, the distribution of tracer is {abnormal|normal}.
  multiplicity:
    step: 4
    values: [solitary, multiple]
    error_type: wrong_synthesis
    wordings:
      - The study shows {a single lesion|more than one lesion}.
      - The disease is {solitary|multifocal}.
  spread:
    step: 4
    values: [one_side, both_sides]
    error_type: wrong_synthesis
    wordings:
      - The disease involves {only one side|both sides} of the body.
      - The distribution of disease is {unilateral|bilateral}.
  overall:
    step: 4
    values: [abnormal, normal]
    error_type: wrong_synthesis
    asserts: [abnormal]
    denies: [normal]
    wordings:
      - Overall, the film {shows|does not show} disease of the heart, lungs or pleura.
      - The impression is of {a|no} cardiopulmonary abnormality.
  findings_together:
    step: 4
    values: [present, absent]
    error_type: wrong_synthesis
    asserts: [present]
    denies: [absent]
    wordings:
      - Taken together, the film shows {first} {with|without} {finding}.
      - The impression is {first}, {accompanied|not accompanied} by {finding}.
