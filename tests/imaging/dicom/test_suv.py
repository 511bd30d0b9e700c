import csv
import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from overread.core.errors import BadInputError
from overread.imaging.dicom.series import read_pet
from tests.dicom import AXIAL, BASE_SUV, drug, item, pet_elements, save, with_pixels, write_series
from tests.support import inspect

SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
# The activity's average over a 10-minute frame occurs 298.42 s into it.
LATE = {"SeriesTime": "130000", "ActualFrameDuration": 600_000}
BODY = {"Units": "GML", "PatientSize": 1.75, "PatientSex": "M", "stored": 2}
ZIRCONIUM = {"RadionuclideHalfLife": 72 * 3600}


def suv(folder, stored=5000, each=None, private=(), syntax=SYNTAXES[0], **changes):
    slices = len(next(iter(each.values()))) if each else 2
    paths = write_series(
        folder,
        np.full((2, 2, slices), stored),
        pet_elements(**changes),
        each=each,
        private=private,
        syntax=syntax,
    )
    return read_pet(paths)[0].voxels[0, 0].tolist()


SAME_AS_BASE = {
    "base": {},
    "injected before midnight": {
        "drug": drug(RadiopharmaceuticalStartTime="233000"),
        "SeriesTime": "003000",
        "AcquisitionTime": "003000",
    },
    "date-time only": {
        "drug": drug(
            RadiopharmaceuticalStartTime=None, RadiopharmaceuticalStartDateTime="20250102100000"
        )
    },
    "date-time wins": {
        "drug": drug(
            RadiopharmaceuticalStartTime="0800", RadiopharmaceuticalStartDateTime="202501021000"
        )
    },
    "date a day late": {"drug": drug(RadiopharmaceuticalStartDateTime="20250103100000.00")},
    "date a day early": {"drug": drug(RadiopharmaceuticalStartDateTime="20250101100000")},
    "date without a time": {"drug": drug(RadiopharmaceuticalStartDateTime="20250102")},
    "offset": {"drug": drug(RadiopharmaceuticalStartDateTime="20250102100000+0100")},
    "other zone": {
        "drug": drug(RadiopharmaceuticalStartDateTime="20250102090000+0000"),
        "TimezoneOffsetFromUTC": "+0100",
    },
    "dates blanked": {"SeriesDate": "", "AcquisitionDate": ""},
    "short times": {"drug": drug(RadiopharmaceuticalStartTime="1000"), "SeriesTime": "1100"},
    "MBq": {"drug": drug(RadionuclideTotalDose=350)},
    "grams": {"PatientWeight": 70_000},
    "later bed positions": {"each": {"AcquisitionTime": ["110300", "110600"]}},
    "series time rewritten": {**LATE, "AcquisitionTime": "110500", "FrameReferenceTime": 598_421},
    "the same on GE": {
        "SeriesTime": "130000",
        "AcquisitionTime": "110500",
        "FrameReferenceTime": 300_000,
        "Manufacturer": "GE MEDICAL SYSTEMS",
    },
    "GE's time": {"SeriesTime": "105000", "private": [(0x0009100D, "DT", "20250102110000.00")]},
    "GE's time in another block": {
        "SeriesTime": "105000",
        "private": [
            (0x00090010, "LO", "X"),
            (0x00090011, "LO", "GEMS_PETD_01"),
            (0x0009110D, "DT", "20250102110000"),
        ],
    },
    "another vendor's element": {
        "private": [(0x00090010, "LO", "X"), (0x0009100D, "DT", "20250102120000")]
    },
    "Siemens' time": {
        "SeriesTime": "130000",
        "private": [(0x00710010, "LO", "SIEMENS MED PT"), (0x00711022, "DT", "20250102110000")],
    },
    "Philips' activity factor first": {
        "Units": "CNTS",
        "stored": 2500,
        "private": [(0x70531000, "DS", "9"), (0x70531009, "DS", "2")],
    },
}


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("case", SAME_AS_BASE)
def test_one_scan_has_one_suv_however_it_is_written(tmp_path, case, syntax):
    assert suv(tmp_path, syntax=syntax, **SAME_AS_BASE[case]) == pytest.approx(
        [BASE_SUV] * 2, abs=1e-4
    )


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"DecayCorrection": "ADMIN", "drug": drug(RadionuclideHalfLife=None)}, [1, 1]),
        ({"stored": 1000, "each": {"RescaleSlope": [5, 10, 2.5]}}, [1.4606, 2.9213, 0.7303]),
        (
            {
                "Units": "GML",
                "stored": 9,
                "PatientWeight": None,
                "each": {"RescaleSlope": [1, 0.5]},
            },
            [9, 4.5],
        ),
        ({"drug": drug(RadionuclideHalfLife=3600)}, [2, 2]),
        ({"drug": drug(RadiopharmaceuticalStartTime="110030")}, [0.9968] * 2),
        ({"drug": drug(**ZIRCONIUM, RadiopharmaceuticalStartDateTime="20241230110000")}, [2, 2]),
        (
            {**LATE, "DecayCorrection": "NONE", "each": {"AcquisitionTime": ["1100", "1110"]}},
            [1.5072, 1.6055],
        ),
        # 70 kg and 175 cm: James gives 57.8, 56.52 and 51.22 kg, Janmahasatian 55.857 and 45.197.
        ({**BODY, "SUVType": "LBM"}, [140 / 57.8] * 2),
        ({**BODY, "SUVType": "LBMJAMES128", "PatientSize": 175}, [140 / 56.52] * 2),
        ({**BODY, "SUVType": "LBM", "PatientSex": "F"}, [140 / 51.22] * 2),
        ({**BODY, "SUVType": "LBMJANMA"}, [140 / 55.857] * 2),
        ({**BODY, "SUVType": "LBMJANMA", "PatientSex": "F"}, [140 / 45.197] * 2),
        ({**BODY, "SUVType": "IBW", "PatientSex": "O"}, [140 / ((72.38 + 66.43) / 2)] * 2),
        ({**BODY, "Units": "CM2ML", "SUVType": "BSA"}, [14 / 1.84814] * 2),
    ],
)
def test_each_rule_gives_its_worked_value(tmp_path, changes, expected):
    assert suv(tmp_path, **changes) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_philips_counts_need_a_factor_and_no_dose(tmp_path, syntax):
    counts = {
        "Units": "CNTS",
        "stored": 4000,
        "drug": drug(RadionuclideTotalDose=None),
        "syntax": syntax,
    }
    assert suv(tmp_path / "a", private=[(0x70531000, "DS", "0.0005")], **counts) == pytest.approx(
        [2, 2]
    )
    with pytest.raises(BadInputError, match="7053,1000"):
        suv(tmp_path / "b", private=[(0x70531000, "DS", "0")], **counts)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"PatientWeight": None}, "Patient's Weight (0010,1030) is missing"),
        ({"PatientWeight": 0}, "Patient's Weight (0010,1030) is 0"),
        ({"drug": drug(RadionuclideTotalDose=None)}, "Radionuclide Total Dose"),
        ({"drug": drug(RadionuclideTotalDose=-1)}, "Radionuclide Total Dose"),
        ({"drug": drug(RadionuclideHalfLife=None)}, "Radionuclide Half Life"),
        ({"drug": drug(RadiopharmaceuticalStartTime=None)}, "Radiopharmaceutical Start Time"),
        ({"drug": drug(RadiopharmaceuticalStartTime="120000")}, "23.0 hours before"),
        ({"drug": drug(**ZIRCONIUM)}, "Radiopharmaceutical Start DateTime"),
        ({"SeriesTime": "130000", "FrameReferenceTime": 1}, "Actual Frame Duration"),
        ({"DecayCorrection": None}, "Decay Correction"),
        ({"RescaleSlope": None}, "Rescale Slope"),
        ({"Units": None}, "Units"),
        ({"Units": "CPS"}, "CPS"),
        ({"Units": "PROPCNTS"}, "PROPCNTS"),
        ({"Units": "PROPCNTS", "CorrectedImage": ["DECY"]}, "no attenuation correction"),
        ({"SeriesType": ["STATIC", "REPROJECTION"]}, "projection"),
        ({**BODY, "SUVType": "LBM", "PatientSize": None}, "Patient's Size"),
        ({**BODY, "SUVType": "IBW", "PatientSex": ""}, "Patient's Sex"),
    ],
)
def test_what_cannot_be_converted_is_refused_by_the_elements_name(tmp_path, changes, named):
    with pytest.raises(BadInputError) as caught:
        suv(tmp_path, **changes)
    assert named in caught.value.reason


@given(st.integers(0, 24 * 60 - 1), st.integers(0, 300))
def test_only_the_time_since_injection_matters_and_not_the_hour(tmp_path_factory, minute, uptake):
    injected, scanned = (f"{at // 60 % 24:02}{at % 60:02}" for at in (minute, minute + uptake))
    times = {
        "SeriesTime": scanned,
        "AcquisitionTime": scanned,
        "drug": drug(RadiopharmaceuticalStartTime=injected),
    }
    assert suv(tmp_path_factory.getbasetemp() / "clock", **times)[0] == pytest.approx(
        2 ** (60 * uptake / 6586.2)
    )


@pytest.mark.parametrize(
    ("code", "changes", "expected"),
    [
        (
            "Bq/ml",
            {"DecayCorrected": "YES", "DecayCorrectionDateTime": "20250102110000"},
            [1.4606, 2.9213],
        ),
        ("Bq/ml", {"DecayCorrected": "NO"}, [1.5072, 3.0145]),
        ("g/ml{SUVbw}", {}, [5000, 10000]),
    ],
)
def test_enhanced_pet_takes_slopes_units_and_places_from_its_groups(
    tmp_path, code, changes, expected
):
    classic = dict.fromkeys(
        (
            "Units",
            "DecayCorrection",
            "CorrectedImage",
            "RescaleSlope",
            "RescaleIntercept",
            "AcquisitionTime",
        )
    )
    injection = drug(
        RadionuclideTotalDose=350,
        RadiopharmaceuticalStartTime=None,
        RadiopharmaceuticalStartDateTime="20250102100000",
    )
    dataset = item(
        **pet_elements(
            **classic,
            **changes,
            drug=injection,
            SOPClassUID=uid.EnhancedPETImageStorage,
            NumberOfFrames=2,
        )
    )
    dataset.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[item(ImageOrientationPatient=list(AXIAL))],
            PixelMeasuresSequence=[item(PixelSpacing=[4, 4])],
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])],
            FrameContentSequence=[
                item(FrameAcquisitionDateTime="20250102110000", FrameAcquisitionDuration=600_000.0)
            ],
            RealWorldValueMappingSequence=[
                item(
                    RealWorldValueSlope=slope,
                    RealWorldValueIntercept=0.0,
                    MeasurementUnitsCodeSequence=[item(CodeValue=code)],
                )
            ],
        )
        for z, slope in ((3, 10.0), (0, 5.0))
    ]
    path = save(with_pixels(dataset, np.full((2, 2, 2), 1000)), tmp_path / "a.dcm")
    assert read_pet([path])[0].voxels[0, 0].tolist() == pytest.approx(expected, abs=1e-4)


def test_every_reference_object_is_within_its_tolerance_by_both_masks(shared, tmp_path):
    rows = list(csv.DictReader((shared / "petct/suv_dro/expected.csv").read_text().splitlines()))
    assert len(rows) >= 11
    for row in rows:
        with tarfile.open(shared / f"petct/suv_dro/{row['object']}.tar.gz") as archive:
            archive.extractall(tmp_path, filter="data")
        folder = tmp_path / row["object"]
        for mask in (folder / "mask/DRO_mask.nii.gz", *folder.glob("RS/*.dcm")):
            report = inspect(folder / "PT", "--mask", mask)
            for name in ("suv_min", "suv_median", "suv_max"):
                assert report[name] == pytest.approx(
                    float(row[name]), abs=float(row["tolerance"])
                ), (mask, name)
