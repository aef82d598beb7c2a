"""Regions and structures as a sentence names them."""

import re

_SIDES = {"lh": "left", "rh": "right", "left": "left", "right": "right"}
_WHOLE = {
    "Accumbens-area": "accumbens",
    "Inf-Lat-Vent": "inferior lateral ventricle",
    "3rd-Ventricle": "third ventricle",
    "bankssts": "banks of the superior temporal sulcus",
}
# FreeSurfer runs a name's words together.
_RUN_TOGETHER = re.compile(
    r"(superior|inferior|middle|rostral|caudal|anterior|posterior|lateral|medial|transverse"
    r"|isthmus|pars|(?:frontal|temporal)(?=pole))(?=[a-z])"
)
NETWORKS = {
    "Vis": "visual",
    "VisCent": "central visual",
    "VisPeri": "peripheral visual",
    "SomMot": "somatomotor",
    "DorsAttn": "dorsal attention",
    "SalVentAttn": "ventral attention",
    "Limbic": "limbic",
    "Cont": "control",
    "Default": "default",
    "TempPar": "temporoparietal",
}
_PARCELS = {
    "AntTemp": "anterior temporal",
    "Aud": "auditory",
    "Cent": "central",
    "Cinga": "anterior cingulate",
    "Cingm": "middle cingulate",
    "Cingp": "posterior cingulate",
    "ExStr": "extrastriate",
    "ExStrInf": "inferior extrastriate",
    "ExStrSup": "superior extrastriate",
    "FEF": "frontal eye field",
    "FrMed": "medial frontal",
    "FrOper": "frontal operculum",
    "IPL": "inferior parietal",
    "IPS": "intraparietal sulcus",
    "Ins": "insula",
    "OFC": "orbitofrontal",
    "ParMed": "medial parietal",
    "ParOcc": "parieto-occipital",
    "ParOper": "parietal operculum",
    "pCun": "precuneus",
    "pCunPCC": "precuneus and posterior cingulate",
    "PFCd": "dorsal prefrontal",
    "PFCl": "lateral prefrontal",
    "PFCld": "dorsolateral prefrontal",
    "PFClv": "ventrolateral prefrontal",
    "PFCm": "medial prefrontal",
    "PFCmp": "posterior medial prefrontal",
    "PFCv": "ventral prefrontal",
    "PHC": "parahippocampal",
    "PostC": "postcentral",
    "PrC": "precentral",
    "PrCd": "dorsal precentral",
    "PrCv": "ventral precentral",
    "Rsp": "retrosplenial",
    "S2": "secondary somatosensory",
    "SPL": "superior parietal",
    "Striate": "striate",
    "StriCal": "striate calcarine",
    "Temp": "temporal",
    "TempOcc": "temporo-occipital",
    "TempPole": "temporal pole",
}
_SCHAEFER = re.compile(r"\d+Networks_([LR]H)_(\w+?)([ABC]?)_(?:(\w+)_)?(\d+)")


def region_words(name: str) -> str:
    """Such as "left middle temporal". A name of an unknown kind only loses its underscores."""
    if parcel := _SCHAEFER.fullmatch(name):
        side, network, part, place, number = parcel.groups()
        side, network = _SIDES[side.lower()], f"{NETWORKS.get(network, network.lower())} {part}"
        if place is None:
            return f"{side} {network.strip()} {number}"
        return f"{side} {_PARCELS.get(place, place)} {number} ({network.strip()})"
    if not (sided := re.fullmatch(r"(lh|rh|Left|Right)[_-](.+)", name)):
        return _WHOLE.get(name, name.replace("_", " "))
    side, rest = sided.groups()
    if side in ("Left", "Right"):
        words = rest.lower().replace("-", " ")
    else:
        words = _RUN_TOGETHER.sub(r"\1 ", rest).replace("_", " ")
    return f"{_SIDES[side.lower()]} {_WHOLE.get(rest, words)}"
