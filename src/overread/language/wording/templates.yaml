# The wording of every statement. Model-written; no radiologist has reviewed it.
# docs/how-to/wording.md says how to add your own, and docs/reference/config.md explains each key.
#
# A claim has one slot that its twins differ in. {a|b} lists that slot's words in the order of
# `values`, and {value} is a number from `grid` or an organ. Other {names} are the same in both.

prompt: |-
  This is {picture}.{mark} Left and right mean the patient's.
  Is the statement below true of this image? Answer Yes or No.
  Statement: {statement}

# By the view's depth, or else its kind.
pictures:
  film: a chest radiograph
  ct: a CT slice
  pet: a slice of {tracer}PET, with an SUV colour bar and a scale bar
  fused: a slice of fused {tracer}PET/CT, with an SUV colour bar and a scale bar
  mip: a maximum-intensity projection of {tracer}PET, with an SUV bar and a scale bar
  multi: "{scan} in the axial, sagittal and coronal planes{projection}; the scale bar is for the slices"
  stack: a stack of axial slices of {scan}, from head to foot, with {bars}
  volume: a volume of {scan}

marks:
  none: ""
  box: " A green box marks a region."
  outline: " A green line outlines a lesion."
  volume: " A mask marks what the statement calls boxed or outlined."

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
    alike: [[gas, fat]]
    error_type: wrong_anatomy
    wordings:
      - The boxed region has the density of {air or aerated lung|fat|soft tissue|bone}.
      - Attenuation inside the box is that of {air or aerated lung|fat|soft tissue|bone}.
  organ:
    step: 1
    values: organs
    error_type: wrong_anatomy
    kinds: [ct, fused]
    layouts: &any [axial, coronal, sagittal, multi, stack, volume]
    wordings:
      - The box is centred on {value}.
      - The structure at the centre of the box is {value}.
  lesion_organ:
    step: 1
    values: organs
    error_type: spatial_mislocalization
    kinds: [ct, fused]
    layouts: *any
    wordings:
      - The outlined lesion lies in {value}.
      - The site of the outlined lesion is {value}.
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
    kinds: [ct, pet, fused]
    layouts: [axial, coronal, multi, stack, volume, mip]
    wordings:
      - The boxed region is on the patient's {left|right} side.
      - The box lies to the {left|right} of the patient's midline.
  box_level:
    step: 1
    values: [upper, lower]
    error_type: spatial_mislocalization
    wordings:
      - The box lies over the {upper|lower} half of the chest.
      - The boxed region is nearer to the level of the {clavicles|diaphragm}.

  # Step 2: lesion identification
  lesion_in_box:
    step: 2
    values: [present, absent]
    error_type: {present: lesion_fabrication, absent: lesion_omission}
    asserts: [present]
    denies: [absent]
    kinds: [pet, fused]
    layouts: *any
    priors: [box_side]
    wordings:
      - The boxed region contains {a|no} lesion.
      - Uptake inside the box is {pathological|physiological}.
  finding:
    step: 2
    values: [present, absent]
    error_type: {present: lesion_fabrication, absent: lesion_omission}
    asserts: [present]
    denies: [absent]
    priors: [projection]
    wordings:
      - The radiograph {shows|does not show} {finding}.
      - There is {evidence|no evidence} of {finding}.
  finding_in_box:
    step: 2
    values: [present, absent]
    error_type: {present: phantom_lesion, absent: lesion_omission}
    asserts: [present]
    denies: [absent]
    priors: [projection]
    wordings:
      - The boxed region contains {an|no} abnormality.
      - What lies inside the box is {pathological|normal anatomy}.

  # Step 3: feature characterization
  suv_max:
    step: 3
    grid: &suv [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 35, 40, 50, 60, 70, 80]
    error_type: numeric_hallucination
    kinds: [pet, fused]
    layouts: *any
    priors: &of_the_lesion [box_side, lesion_organ, lesion_in_box]
    wordings:
      - The outlined lesion has an SUVmax of about {value}.
      - Uptake within the outline peaks at an SUV of about {value}.
  suv_mean:
    step: 3
    grid: *suv
    error_type: numeric_hallucination
    priors: *of_the_lesion
    wordings:
      - On this slice, the outlined lesion has a mean SUV of about {value}.
      - Uptake within the outline averages an SUV of about {value}.
  diameter:
    step: 3
    grid: [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30]
    error_type: numeric_hallucination
    kinds: [ct, pet, fused]
    layouts: &axial [axial, multi, stack, volume]
    priors: *of_the_lesion
    wordings:
      - The outlined lesion measures about {value} cm in its longest axial diameter.
      - At its widest in the axial plane, the outlined lesion is about {value} cm across.
  volume:
    step: 3
    grid: [1, 1.5, 2, 3, 4, 6, 8, 10, 15, 20, 30, 40, 60, 80, 100, 150, 200, 300, 400, 600, 800,
           1000, 1500, 2000, 3000]
    # Twice the volume is only a quarter more across.
    false_by: 4
    error_type: numeric_hallucination
    kinds: [ct, pet, fused]
    layouts: [multi, stack, volume]
    priors: *of_the_lesion
    wordings:
      - The outlined lesion has a volume of about {value} ml.
      - The outline encloses about {value} ml of tumour.
  shape:
    step: 3
    values: [round, elongated]
    error_type: attribute_distortion
    kinds: [ct, pet, fused]
    layouts: *axial
    priors: *of_the_lesion
    wordings:
      - In the axial plane, the outlined lesion is {round|elongated}.
      - The outlined lesion has {a rounded|an oblong} axial cross-section.
  lesion_density:
    step: 3
    values: [gas, fat, soft_tissue, bone]
    alike: [[gas, fat]]
    error_type: attribute_distortion
    priors: [box_side, lesion_in_box]
    wordings:
      - The outlined lesion has the density of {air or aerated lung|fat|soft tissue|bone}.
      - Attenuation inside the outline is mostly that of {air or aerated lung|fat|soft tissue|bone}.
  against_liver:
    step: 3
    values: [above, not_above]
    error_type: attribute_distortion
    priors: *of_the_lesion
    wordings:
      - Uptake in the outlined lesion {exceeds|does not exceed} that of the liver.
      - The outlined lesion is {more|no more} avid than the liver.
  cold_centre:
    step: 3
    values: [present, absent]
    error_type: {present: attribute_distortion, absent: attribute_omission}
    kinds: [pet]
    layouts: *axial
    priors: *of_the_lesion
    wordings:
      - The outlined lesion is avid, {with|without} a photopenic centre.
      - Uptake in the outlined lesion is {peripheral, sparing its centre|solid, to its centre}.
  zone:
    step: 3
    values: [upper, lower]
    error_type: attribute_distortion
    priors: &of_the_box [projection, box_side, finding, finding_in_box]
    wordings:
      - The boxed abnormality lies in the {upper|lower} half of the chest.
      - The finding in the box is nearer to the lung {apex|base}.
  extent:
    step: 3
    grid: [4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 75, 90]
    error_type: numeric_hallucination
    priors: *of_the_box
    wordings:
      - The boxed abnormality spans about {value}% of the film's width.
      - The finding in the box is about {value}% as wide as the radiograph.
  finding_side:
    step: 3
    values: [left, right, bilateral]
    error_type: attribute_distortion
    priors: &of_the_finding [projection, finding]
    wordings:
      - The film shows {finding} {on the left side only|on the right side only|on both sides}.
      - There is {finding}, which is {confined to the left|confined to the right|bilateral}.
  finding_zone:
    step: 3
    values: [upper, lower]
    error_type: attribute_distortion
    priors: *of_the_finding
    wordings:
      - The film shows {finding}, mainly in the {upper|lower} chest.
      - There is {finding} towards the lung {apex|base}.
  finding_size:
    step: 3
    values: [small, large]
    error_type: attribute_distortion
    priors: *of_the_finding
    wordings:
      - The film shows {finding} of {small|large} extent.
      - There is {finding}, which is {mild|marked}.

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
    priors: &of_one_lesion [box_side, lesion_in_box, suv_max, suv_mean, shape, cold_centre]
    wordings:
      - The study shows {a single lesion|more than one lesion}.
      - The disease is {solitary|multifocal}.
  spread:
    step: 4
    values: [one_side, both_sides]
    error_type: wrong_synthesis
    priors: *of_one_lesion
    wordings:
      - The disease involves {only one side|both sides} of the body.
      - The distribution of disease is {unilateral|bilateral}.
  burden:
    step: 4
    values: [low, high]
    error_type: wrong_synthesis
    priors: [box_side, lesion_in_box, suv_max, suv_mean]
    wordings:
      - The total volume of disease is {under|over} 30 ml.
      - Taken together, the lesions make a tumour burden of {less|more} than 30 ml.
  stage:
    step: 4
    values: [i, ii, iii, iv]
    alike: [[i, ii], [ii, iii], [iii, iv]]
    error_type: wrong_synthesis
    priors: *of_one_lesion
    wordings:
      - The extent of disease is that of stage {I|II|III|IV}.
      - Taken as a whole, the study is in keeping with stage {I|II|III|IV} disease.
  overall:
    step: 4
    values: [abnormal, normal]
    error_type: wrong_synthesis
    asserts: [abnormal]
    denies: [normal]
    priors: [projection]
    wordings:
      - Overall, the film {shows|does not show} disease of the heart, lungs or pleura.
      - The impression is of {a|no} cardiopulmonary abnormality.
  findings_together:
    step: 4
    values: [present, absent]
    error_type: wrong_synthesis
    asserts: [present]
    denies: [absent]
    priors: [projection, finding, finding_side, finding_zone, finding_size]
    wordings:
      - Taken together, the film shows {first} {with|without} {finding}.
      - The impression is {first}, {accompanied|not accompanied} by {finding}.
