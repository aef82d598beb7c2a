"""The one table of words, and the roles that the names of columns propose by it.

Each entry is a list of patterns, in order of preference, for text without case or punctuation.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache

from neurovnn.people._cells import name_key, name_words

ROLES = ("participant_id", "scan", "age", "sex", "site", "group", "session", "family")
ID_ROLES = ("scan", "participant_id")
UNITS = ("years", "months", "weeks", "days")
_AGE_KINDS = ("at scan", "at visit", "unsaid", "at interview", "at baseline")

_SCAN = "(scan|scanner|scanning|mri?|imaging|acq|acquisition)"
_LABEL = "(id|name|code|no|num|number)?"
_PLACE = f"(site|centre|center|institution|hospital|location){_LABEL}"

WORDS = {
    # The names of columns, by role.
    "scan": "scan scanid image imageid imagename filename names fsid",
    "participant_id": "participantid subjectid subjid subid participant subject subj sub id "
    "patientid patient ptid eid srcsubjectid subjects fsidbase rid",
    "session": "session sessionid visit visitid timepoint viscode2 viscode wave "
    "(redcap)?eventname eventid visit(code|name|label|number|no|num) session(label|name|number) "
    "sesid ses tp",
    "sex": "sex gender ptgender sexatbirth biologicalsex sexid (sex|gender)?mf geschlecht sex[eo]",
    "group": "group diagnosis dx dxgroup researchgroup",
    "family": "family (rel|twin)?fam(ily)?(id|no|num|number|code) fid "
    "(pedigree|kindred|sibship|twinpair)(id|no|number)? (household|pair|mother)id",
    "site": f"{_SCAN}{_PLACE} site site{_LABEL}l? (study)?cent(re|er){_LABEL} studysite "
    "(institution|hospital)(name)? (ukbiobank)?assessmentcent(re|er) standort zentrum scanner",
    # The names of columns that tell scanners apart within a place.
    "scanner": f"(site)?scanner {_SCAN}(scanner|model|machine|system|device){_LABEL} machine "
    f"scanner({_LABEL}|type|upgrade) (mri(info)?)?manufacturers?(modelname|model|mn) stationname "
    "magnet model(name)?",
    "maker": f"{_SCAN}?(info)?(manufacturer|vendor|maker|mfr|mfg) {_SCAN}(make|brand)",
    "serial number": f"({_SCAN}(info)?)?deviceserial(number|no)? {_SCAN}(serial(number|no)?|sn)",
    "field strength": f"{_SCAN}?(magnetic)?fieldstrength(t|tesla)? fldstreng(th)? magstrength "
    f"tesla {_SCAN}?field b0",
    "study": "(source)?(study|dataset|database|project)(name)? datasetid",
    "pipeline": "pipeline (processing|thickness)(pipeline|software)",
    "version": "cat12version pipelineversion (freesurfer|fs)(version|ver) freesurfer",
    "thickness definition": "thickmeasure",
    # Names that a session has, and so do other things: socioeconomic status, total protein.
    "doubtful session": "ses tp",
    # The names of columns of ids.
    "counter": "(record(id|no|number)?)? redcapid row(id|no|num|number|names?)? idx index no nr "
    "num number n obs v1 x1 counter order serial sno lfdnr entry",
    "other id": "(mri?|scan|imag(e|ing)|img|t1w?|bids|fs|freesurfer|subj(ect)?|participant|patient"
    "|person|study|anon)(id|code|number|num|no|nr|name|label|folder|file) mri pseudonym code guid",
    "image id": "(mri?|imag(e|ing)|img|t1w?)(u?id|code)",
    "someone else": r"\w*(twin|sib|mother|father|parent|spouse|partner|match|pair|fam|household"
    r"|duplicate|previous|former|rater|batch|scanner|site|acq|protocol|project)\w* old\w* run\w*",
    # The words in the name of a column of ages, and the names of times.
    "age": "age alter edad",
    "at scan": "scanning scan mri mr imaging image acquisition acq",
    "at visit": "session ses visit timepoint",
    "at interview": "exam interview assessment",
    "at baseline": "baseline bl base entry enroll?ment inclusion recruitment screening consent "
    "first",
    "filler": "at in of the time date current subject participant child candidate chronological "
    "exact when attended centre",
    "years": "y yo yr yrs year years jahre ans anos años",
    "months": "m mo mos mon mons mth mths mnth mnths month months monate monaten mois meses mesi",
    "weeks": "w wk wks week weeks wochen",
    "days": "d day days tage",
    "since baseline": "(time|t|interval|delay)?(in)?((since|from|after|post)?(baseline|bl|base"
    "|entry|enroll?ment|first(scan|visit|mri|session)?|(scan|visit|ses|session)0?1)|tovisit)"
    "(time)?(in)?",
    "some time": "(time|t|visit|study|scan|session)?(in)?(elapsed|followup|fu|interval|delay)?"
    "(time)?(in)?",
    "scan date": f"{_SCAN}(date|datetime|time) dateof{_SCAN} (exam|visit|session|study)date "
    "dateof(exam|visit) date",
    # ADNIMERGE has these beside an age that is the baseline's on every row.
    "beside a baseline age": "yearsbl monthbl",
    # The values of roles.
    "first visit": "baseline.* screening sc scmri pre test initial",
    "later visit": r".*follow.* post\d* retest rescan (m|months?|y|years?)[1-9]\d* "
    r"(d|days?)([2-9]\d\d|\d{4})",
    "female": "f female woman women girl w weiblich femme mujer",
    "male": "m male man men boy männlich homme hombre",
    "other": "o other intersex nonbinary",
    "unknown": "u unknown missing none prefernotto(say|answer) not(reported|stated|known) declined",
    "control": "(healthy|normal|typical|neurotypical|unaffected)?"
    "(control|comparison)s?(subject|participant|group|volunteer)?s?(hc|cn|nc)? "
    "healthy(subject|participant|volunteer|adult)?s? cognitively(normal|unimpaired) "
    "typicallydeveloping(control)?s? neurotypical hc hv cn nc con ctrl ctl cntrl td tdc "
    "kontrollen? contr[oô]les? ctr hcs nondemented gesund sanos? témoins?",
    "scanner value": r"(siemens|philips|prisma|skyra|avanto|biograph|magnetom|achieva|ingenia)\w* "
    "ge gems toshiba canon (tim)?trio(tim)? verio vida allegra aera sonata symphony terra intera "
    r"signa(hd\w*|premier)? \w*mr[47]50w? (15|30?|70?)t(esla)? scanner\d+ "
    "(scanner|mri)([a-e]|old|new)",
    "yes or no": "0 1 2 yes no y n true false",
    # The names of columns that may tell patients from controls.
    "diagnosis word": r"\w*diagnos\w* diag dx\w* dsm disease disorder illness patholog\w* "
    "casecontrol icd affection",
    "diagnosis": "(clinical|cognitive|cog|case|patient|subject|study)?(status|grp) phenotype "
    "(clinical|patient|subject|study)(group|type) group(code|id|num|number|label) gruppe groupe "
    "grupo condition apprdx naccudsd cogstat (patient|case)s?(vs|or)?controls?",
    "rating": "(global)?cdr(glob|global|sb|sob|sum|total|tot|score)?(bl)? cdglobal "
    "hoehn(and)?yahr(stage|score)? n?hy(stage)? edss(score)? (mds)?updrs(i+|3|total)?",
    "condition": "(is|has)?(patients?|cases?|controls?|healthy|hc|cn|ctrl|affected|impaired"
    "|[el]?mci|ad|alzheimers?|dementia|demented|ftd|pd|parkinsons?|ms|als|sz|scz|schizophrenia"
    "|psychosis|bd|bipolar|mdd|depression|depressed|asd|autism|adhd|ocd|ptsd|epilepsy|tle|tbi"
    "|stroke|normcog|pacientes?|(in|out)patients?|dyslexi[ac]|hiv)",
    "something else": "age date years? months? days? duration onset family fam fh history mother "
    "father parents? quality qc birth scanner acq sequence weighted task notes? complete "
    "country state nationality language ethnicity race bmi weight diet initials rater origin "
    "birthplace city region hand handedness coil education degree smoking units?",
}


def pattern(*kinds: str) -> str:
    """A regular expression, without groups of its own, for any word of these kinds."""
    words = "|".join(word for kind in kinds for word in WORDS[kind].split())
    return "(?:" + re.sub(r"\((?!\?)", "(?:", words) + ")"


@cache
def _compiled(kind: str) -> re.Pattern[str]:
    words = (re.sub(r"\((?!\?)", "(?:", word) for word in WORDS[kind].split())
    return re.compile("|".join(f"({word})" for word in words))


def rank(kind: str, text: object) -> int:
    """The place of a name or label among the words of a kind, from 1, or 0 if it is none."""
    found = _compiled(kind).fullmatch(name_key(text))
    return found.lastindex or 0 if found else 0


def best_first(kind: str, names: Iterable[object]) -> list[int]:
    """The positions of the names that are words of this kind, in the words' order."""
    matches = enumerate(map(_compiled(kind).fullmatch, map(name_key, names)))
    return [at for _, at in sorted((found.lastindex, at) for at, found in matches if found)]


@lru_cache(maxsize=2**12, typed=True)
def means(kind: str, text: object) -> bool:
    return rank(kind, text) > 0


def has_word(kind: str, text: object) -> bool:
    return any(means(kind, word) for word in name_words(text))


def meaning(text: object, *kinds: str) -> str | None:
    """The first of these kinds that has the word."""
    return next((kind for kind in kinds if means(kind, text)), None)


def propose(header: Sequence[object], columns: Mapping[str, str]) -> dict[str, list[int]]:
    """The positions of the columns that could fill each role, best first.

    A column that the user has named has no rival.
    """
    keys = [name_key(name) for name in header]
    stated = {role: name_key(name) for role, name in columns.items() if name}
    free = ["" if key in stated.values() else key for key in keys] if stated else keys
    found = {role: _ages(free) if role == "age" else best_first(role, free) for role in ROLES}
    for role in columns:
        named = [at for at, key in enumerate(keys) if key == stated.get(role)]
        # Ids and sessions join tables, which may each name them in their own way.
        if named or role not in stated or role not in (*ID_ROLES, "session"):
            found[role] = named
    return {role: positions for role, positions in found.items() if positions}


def columns_named(name: str, header: Sequence[object], roles: Mapping[str, list[int]]) -> list[int]:
    """The columns of that name, or else the one that has that role."""
    same = [at for at, each in enumerate(header) if name_key(each) == name_key(name)]
    return same or roles.get(name, [])[:1]


_AROUND = pattern("at scan", "at visit", "at interview", "at baseline", "filler") + "*"
_AGE = re.compile(
    rf"(?P<before>{_AROUND})(?:{pattern('age')}(?P<after>{_AROUND})(?P<unit>{pattern(*UNITS)})?"
    rf"(?P<last>{_AROUND})|(?P<old>months|years)old)"
)


def _ages(keys: Sequence[str]) -> list[int]:
    kinds = [(kind, at) for at, key in enumerate(keys) if (kind := age_kind(key))]
    return [at for *_, at in sorted((_AGE_KINDS.index(k), len(keys[at]), at) for k, at in kinds)]


def age_kind(column: object) -> str | None:
    """Which of `_AGE_KINDS` a column of this name holds, if it is an age."""
    if not (name := _AGE.fullmatch(name_key(column))):
        return None
    around = " ".join(name[part] or "" for part in ("before", "after", "last"))
    kinds = ("at baseline", "at scan", "at interview", "at visit")
    return next((kind for kind in kinds if re.search(pattern(kind), around)), "unsaid")


def unit_in_name(name: object) -> str | None:
    """The one of `UNITS` that a column's name gives."""
    key = name_key(name)
    if (known := _AGE.fullmatch(key)) and (word := known["unit"] or known["old"]):
        return meaning(word, *UNITS)
    if "interviewage" in key:  # The NIMH Data Archive defines it in months.
        return "months"
    words = ["", *name_words(name), ""]
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        # Beside a number, as in age_m24, it names a visit.
        is_visit = after.isdecimal() or (before.isdecimal() and words[-4:-3] in (["age"], ["at"]))
        if (unit := meaning(word, *UNITS)) and not is_visit and (len(word) > 1 or not after):
            return unit
    glued = re.search(r"(month|week|day)s$", key)
    return glued[0] if glued and not re.search(r"\d", key) else None
