"""Decay the injected dose to the moment that a slice's values refer to."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from pydicom.valuerep import DA, DT, TM

from overread.imaging.dicom.frames import Frame

_DAY_S = 86_400
# A dynamic scan starts a little before the injection, which is no crossing of midnight.
_EARLIEST_UPTAKE_S = -900
_MAX_HALF_LIVES = 10
# With a half-life this long, a scan can be days after the injection, so clock times are not enough.
_LONG_HALF_LIFE_S = 6 * 3600
_LONGEST_SCAN = timedelta(hours=6)
_ANY_DAY = "20000101"
_VENDOR_TIMES = {
    "GE's scan time (0009,100D)": (0x0009, 0x0D, "GEMS_PETD_01", "GE "),
    "Siemens' decay time (0071,1022)": (0x0071, 0x22, "SIEMENS MED PT", "SIEMENS"),
}


def decayed_doses(frames: Sequence[Frame], notes: list[str]) -> list[float]:
    """Return the decayed dose in Bq for each slice, and record each choice made in `notes`."""
    first = frames[0]
    drug = first.inside("RadiopharmaceuticalInformationSequence")
    dose = drug.positive("RadionuclideTotalDose")
    if dose < 1e4:
        notes.append("dose read as MBq")
        dose *= 1e6
    correction = first.word("DecayCorrection") or first.word("DecayCorrected")
    if correction == "ADMIN":
        notes.append("Decay Correction ADMIN: dose as injected")
        return [dose] * len(frames)
    half_life = drug.positive("RadionuclideHalfLife")
    if correction in ("NONE", "NO"):
        notes.append("no decay correction: dose decayed to each slice's own measurement")
        moments = [_acquired(frame) + _average_delay(frame, half_life) for frame in frames]
    elif correction == "START":
        moment, source = _series_start(frames, half_life)
        notes.append(f"Decay Correction START: dose decayed to {source}")
        moments = [moment] * len(frames)
    elif correction == "YES":
        notes.append("dose decayed to Decay Correction DateTime")
        moments = [_date_time(first, first.need("DecayCorrectionDateTime"))] * len(frames)
    else:
        raise first.refuse(
            "DecayCorrection", f"is {correction or 'missing'}, not START, ADMIN or NONE"
        )
    uptakes = {
        moment: _uptake_s(first, drug, moment, half_life, notes)
        for moment in dict.fromkeys(moments)
    }
    return [dose * 2 ** (-uptakes[moment] / half_life) for moment in moments]


def _series_start(frames: Sequence[Frame], half_life: float) -> tuple[datetime, str]:
    first = frames[0]
    for source, element in _VENDOR_TIMES.items():
        if re.match(r"\d{12}", text := first.private(*element) or ""):
            return _date_time(first, text), source
    acquired = [
        _acquired(frame)
        for frame in frames
        if frame.get("AcquisitionTime") or frame.get("AcquisitionDateTime")
    ]
    if first.get("SeriesTime"):
        series = _dated(first, "SeriesDate", "SeriesTime")
        # A series time after the acquisition was rewritten by post-processing. One of the two may
        # have lost its fraction of a second.
        if not acquired or timedelta(seconds=-1) < min(acquired) - series < _LONGEST_SCAN:
            return series, "the series time"
    # The earliest acquisition would be wrong once the first bed position is cropped away.
    since_start = timedelta(milliseconds=first.number("FrameReferenceTime"))
    # GE counts that time to the start of the frame, and the others to its average activity.
    is_ge = re.match(r"GE\b|GEMS", first.word("Manufacturer"))
    delay = timedelta() if is_ge else _average_delay(first, half_life)
    return _acquired(first) + delay - since_start, "the start, worked back from the frame timing"


def _average_delay(frame: Frame, half_life: float) -> timedelta:
    """Return the time from a frame's start until the activity equals its average over the frame."""
    keyword = (
        "FrameAcquisitionDuration"
        if frame.get("FrameAcquisitionDuration")
        else "ActualFrameDuration"
    )
    rate = math.log(2) / half_life
    decays = rate * frame.positive(keyword) / 1000
    return timedelta(seconds=math.log(decays / -math.expm1(-decays)) / rate)


def _uptake_s(
    frame: Frame, drug: Frame, moment: datetime, half_life: float, notes: list[str]
) -> float:
    def is_plausible(seconds: float) -> bool:
        return _EARLIEST_UPTAKE_S <= seconds <= _MAX_HALF_LIVES * half_life

    clock = drug.get("RadiopharmaceuticalStartTime")
    stamp = str(drug.get("RadiopharmaceuticalStartDateTime") or "")
    if re.fullmatch(r"\d{8}", stamp) and clock:
        stamp += _digits(clock)
    if re.match(r"\d{10}", stamp):
        injected = _date_time(frame, stamp)
        if is_plausible(uptake := (moment - injected).total_seconds()):
            return uptake
        notes.append("the injection's date does not fit the scan's, so clock times are used")
    else:
        clock = _digits(drug.need("RadiopharmaceuticalStartTime"))
        injected = datetime.combine(moment.date(), TM(clock))
    if half_life >= _LONG_HALF_LIFE_S:
        raise drug.refuse(
            "RadiopharmaceuticalStartDateTime",
            "is missing or does not fit, and this isotope can be scanned days later",
        )
    uptake = (
        (moment - injected).total_seconds() - _EARLIEST_UPTAKE_S
    ) % _DAY_S + _EARLIEST_UPTAKE_S
    if not is_plausible(uptake):
        raise drug.refuse(
            "RadiopharmaceuticalStartTime",
            f"puts the injection {uptake / 3600:.1f} hours before the scan",
            "correct it",
        )
    return uptake


def _acquired(frame: Frame) -> datetime:
    stamp = frame.get("FrameAcquisitionDateTime")
    if stamp is None and frame.get("AcquisitionTime") is None:
        stamp = frame.get("AcquisitionDateTime")
    return (
        _date_time(frame, stamp) if stamp else _dated(frame, "AcquisitionDate", "AcquisitionTime")
    )


def _dated(frame: Frame, date: str, time: str) -> datetime:
    """Combine a date and a time. If an anonymiser blanked the date, use another of the scan's."""
    day = next(
        filter(None, map(frame.get, (date, "SeriesDate", "AcquisitionDate", "StudyDate"))), _ANY_DAY
    )
    try:
        return datetime.combine(DA(str(day)), TM(_digits(frame.need(time))))
    except ValueError:
        raise frame.refuse(time, "or its date is not valid", "correct it") from None


def _date_time(frame: Frame, value: object) -> datetime:
    """Convert a time stamp to the scanner's clock: its stated zone, or else its first offset."""
    stamp = DT(str(value).strip())
    stated = [
        frame.get("TimezoneOffsetFromUTC"),
        frame.get("DecayCorrectionDateTime"),
        frame.get("FrameAcquisitionDateTime"),
    ]
    offsets = re.findall(r"[+-]\d{4}", " ".join(map(str, stated)))
    if stamp.tzinfo and offsets:
        stamp = stamp.astimezone(datetime.strptime(offsets[0], "%z").tzinfo)
    return datetime.combine(stamp.date(), stamp.time())


def _digits(time: object) -> str:
    return str(time).strip().replace(":", "")
