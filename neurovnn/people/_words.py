"""The one table of words: what the names of columns, and their values, may mean.

Each entry is a list of patterns, in order of preference, for text without case or punctuation.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

_SCAN = "(scan|scanner|scanning|mri?|imaging|acq|acquisition)"
_PLACE = "(site|centre|center|institution|hospital|location)(id|name|code|no|number)?"

WORDS = {
    # The names of columns, by role.
    "scan": "scan scanid image imageid imagename filename names fsid",
    "participant_id": "participantid subjectid subjid subid participant subject subj sub id "
    "patientid patient ptid eid srcsubjectid subjects fsidbase rid",
    "session": "session sessionid visit visitid timepoint viscode2 viscode wave "
    "(redcap)?eventname eventid visit(code|name|label|number|no|num) session(label|name|number) "
    "sesid ses tp",
    "sex": "sex gender ptgender sexatbirth biologicalsex sexid mf (sex|gender)mf",
    "group": "group diagnosis dx dxgroup researchgroup",
    "family": "family (rel|twin)?fam(ily)?(id|no|num|number|code) fid "
    "(pedigree|kindred|sibship|twinpair)(id|no|number)? (household|pair|mother)id",
    "site": f"{_SCAN}{_PLACE} site site(id|name|code|no|number)l? (study)?cent(re|er)"
    "(id|name|code|no|number)? studysite (institution|hospital)(name)? standort",
    # The names of columns that tell scanners apart within a place.
    "scanner": f"scanner {_SCAN}(scanner|model|machine|system|device) scanner(id|no|type|name) "
    "(mri(info)?)?manufacturers?(modelname|model|mn) stationname machine magnet",
    "maker": f"{_SCAN}?(info)?(manufacturer|vendor|maker|mfr|mfg) {_SCAN}(make|brand)",
    "serial number": f"({_SCAN}(info)?)?(device)serial(number|no)? {_SCAN}serial(number|no)?",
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
    "later visit": r".*follow.* post\d* retest rescan (m|months?|y|years?)[1-9]\d*",
    "female": "f female woman women girl w weiblich femme mujer",
    "male": "m male man men boy männlich homme hombre",
    "other": "o other intersex nonbinary",
    "unknown": "u unknown missing none prefernotto(say|answer) not(reported|stated|known) declined",
    "control": "(healthy|normal|typical|neurotypical|unaffected)?"
    "(control|comparison)s?(subject|participant|group|volunteer)?s?(hc|cn|nc)? "
    "healthy(subject|participant|volunteer|adult)?s? cognitively(normal|unimpaired) "
    "typicallydeveloping(control)?s? neurotypical hc hv cn nc con ctrl ctl cntrl td tdc "
    "kontrollen? ctr hcs nondemented gesund",
    "yes or no": "0 1 2 yes no y n true false",
    # The names of columns that may tell patients from controls.
    "diagnosis word": r"\w*diagnos\w* diag dx\w* dsm disease disorder illness patholog\w* "
    "casecontrol",
    "diagnosis": "(clinical|cognitive|cog|case|patient|subject|study)?(status|grp) phenotype "
    "(clinical|patient|subject|study)(group|type) group(code|id|num|number|label) gruppe "
    "condition apprdx naccudsd cogstat",
    "rating": "(global)?cdr(glob|global|sb|sob|sum|total|tot|score)?(bl)? cdglobal "
    "hoehn(and)?yahr(stage|score)? n?hy(stage)? edss(score)? (mds)?updrs(i+|3|total)?",
    "condition": "(is|has)?(patients?|cases?|controls?|healthy|hc|cn|ctrl|affected|impaired"
    "|[el]?mci|ad|alzheimers?|dementia|demented|ftd|pd|parkinsons?|ms|als|sz|scz|schizophrenia"
    "|psychosis|bd|bipolar|mdd|depression|depressed|asd|autism|adhd|ocd|ptsd|epilepsy|tle|tbi"
    "|stroke|normcog)",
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


def rank(kind: str, key: str) -> int:
    """The place of a word among those of its kind, from 1, or 0 if it is none of them."""
    found = _compiled(kind).fullmatch(key)
    return found.lastindex or 0 if found else 0


def best_first(kind: str, keys: Iterable[str]) -> list[int]:
    """The positions of the keys that are words of this kind, in the words' order."""
    matches = enumerate(map(_compiled(kind).fullmatch, keys))
    return [at for _, at in sorted((found.lastindex, at) for at, found in matches if found)]


@lru_cache(maxsize=2**12)
def means(kind: str, key: str) -> bool:
    return rank(kind, key) > 0


def meaning(key: str, *kinds: str) -> str | None:
    """The first of these kinds that has the word."""
    return next((kind for kind in kinds if means(kind, key)), None)
