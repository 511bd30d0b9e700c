"""Score the findings beyond CheXpert's 13 against Open-i's MeSH codes, and count codes covered.

Exits with 1 if the vocabulary covers under 90% of the coded abnormalities.
"""

import argparse
import csv
from collections import Counter, defaultdict
from pathlib import Path

from labeller import f1, read_parts

from overread.language.labeller import all_mentions

MIN_COVERAGE = 0.9
# Each finding's headings. After a slash comes a qualifier that the code must have.
CODES = {
    "airway_disease": "Bronchitis; Bronchiolitis",
    "aortic_aneurysm": "Aortic Aneurysm",
    "atherosclerosis+calcification+granuloma": "Atherosclerosis; Calcinosis; Calcified Granuloma;"
    " Granuloma; Granulomatous Disease",
    "blunted_angle": "Costophrenic Angle/blunted; Sulcus/blunted",
    "bone_deformity": "Deformity; Funnel Chest; Pectus Carinatum",
    "bone_lesion": "Expansile Bone Lesions",
    "bronchiectasis": "Bronchiectasis; Cystic Fibrosis",
    "degenerative_change": "/degenerative; Osteophyte; Spondylosis; Arthritis;"
    " Hyperostosis, Diffuse Idiopathic Skeletal",
    "dislocation": "Dislocations",
    "emphysema": "Emphysema; Pulmonary Emphysema; Bullous Emphysema; Blister;"
    " Pulmonary Disease, Chronic Obstructive",
    "fibrosis": "Pulmonary Fibrosis; Fibrosis; Lung Diseases, Interstitial",
    "foreign_body": "Foreign Bodies",
    "hernia": "Hernia, Hiatal; Hernia, Diaphragmatic",
    "hyperinflation": "Lung/hyperdistention; Lung, Hyperlucent; Diaphragm/flattened",
    "increased_markings": "Markings; Lung/interstitial",
    "low_lung_volumes": "Lung/hypoinflation",
    "lymphadenopathy": "Lymph Nodes; Lung/hilum",
    "mediastinal_mass": "Mass/mediastinum; Mass/paratracheal",
    "mediastinal_shift": "Shift",
    "osteopenia": "Bone Diseases, Metabolic; Osteoporosis",
    "pericardial_effusion": "Pericardial Effusion",
    "pneumoperitoneum": "Pneumoperitoneum",
    "pulmonary_hypertension": "Hypertension, Pulmonary; Pulmonary Artery",
    "raised_diaphragm": "Diaphragm/elevated; Diaphragmatic Eventration",
    "sarcoidosis": "Sarcoidosis",
    "scarring": "Cicatrix",
    "spinal_curvature": "Scoliosis; Kyphosis",
    "subcutaneous_emphysema": "Subcutaneous Emphysema",
    "surgical_change": "Surgical Instruments; Spinal Fusion; Mastectomy; Sutures",
    "tortuous_aorta": "Aorta/tortuous; Aorta, Thoracic/tortuous",
    "tuberculosis": "Tuberculosis",
}
NO_ABNORMALITY = ("normal", "No Indexing", "Technical Quality of Image Unsatisfactory")


def fits(code: str, heading: str, qualifier: str) -> bool:
    first, *others = (part.strip() for part in code.split("/"))
    return heading in ("", first) and qualifier in ("", *others)


def findings_of(code: str) -> set[str]:
    return {
        finding
        for finding, listed in CODES.items()
        if any(fits(code, *term.partition("/")[::2]) for term in listed.split("; "))
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="as for labeller.py, beside mesh_to_finding.csv")
    parser.add_argument("--part", choices=("studied", "held-out"), default="held-out")
    options = parser.parse_args()
    with options.reports.with_name("mesh_to_finding.csv").open() as file:
        thirteen = [(row["term"], row["qualifier"]) for row in csv.DictReader(file)]
    counts, covered = defaultdict(Counter), Counter()
    for report in read_parts(options.reports)[options.part]:
        codes = [code for code in report["mesh_major"] if code.strip() not in NO_ABNORMALITY]
        for code in codes:
            is_old = any(fits(code, *term) for term in thirteen)
            covered.update(all=1, thirteen=is_old, now=is_old or bool(findings_of(code)))
        coded = set().union(*map(findings_of, codes))
        read = {
            mention.finding
            for mention in all_mentions(report["text"])
            if mention.status != "negative"
        }
        for name in CODES:
            is_read = not read.isdisjoint(name.split("+"))
            if is_read or name in coded:
                counts[name]["fp" if name not in coded else "tp" if is_read else "fn"] += 1
    print(f"{'':40}   TP   FP   FN     F1")
    for name, tally in [*sorted(counts.items()), ("micro", sum(counts.values(), Counter()))]:
        print(f"{name:40} {tally['tp']:4} {tally['fp']:4} {tally['fn']:4}  {f1(tally):.3f}")
    share = covered["now"] / covered["all"]
    print(f"Of {covered['all']} coded abnormalities, the vocabulary has a finding for {share:.1%}.")
    print(f"CheXpert's 13 alone cover {covered['thirteen'] / covered['all']:.1%}.")
    return int(share < MIN_COVERAGE)


if __name__ == "__main__":
    raise SystemExit(main())
