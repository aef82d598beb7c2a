"""Making one cohort of several."""

from collections.abc import Sequence

import pandas as pd

from neurovnn._messages import Notices
from neurovnn.cohort._cohort import Cohort
from neurovnn.cohort._frames import completed


def stack(parts: Sequence[Cohort]) -> Cohort:
    """The scans of cohorts that are on one atlas and share no scan, one cohort after another."""
    if len(parts) == 1:
        return parts[0]
    notices = Notices()
    kept = [part.participants for part in parts]
    people = pd.concat(kept + [part.excluded_participants for part in parts])
    people, n_kept = completed(people, notices), sum(map(len, parts))
    whole = parts[0].with_parts(pd.concat([part.thickness for part in parts]), people.iloc[:n_kept])
    whole.excluded_participants = people.iloc[n_kept:]
    rows = [row for part in parts for row in part.excluded.itertuples(index=False)]
    whole.excluded = pd.DataFrame(rows, columns=whole.excluded.columns)
    whole.unscanned = list(dict.fromkeys(name for part in parts for name in part.unscanned))
    whole.simulated = any(part.simulated for part in parts)
    texts = [text for part in parts for text in part.notices]
    whole.notices = list(dict.fromkeys(texts + notices.texts))
    return whole
