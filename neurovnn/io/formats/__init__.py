"""CAT12's and FreeSurfer's files, surfaces and manifests."""

from neurovnn.io.formats._cat12 import read_report, report_beside, t1prep_facts
from neurovnn.io.formats._cat12_writer import write_cat12_dataset
from neurovnn.io.formats._catrois import read_catrois
from neurovnn.io.formats._freesurfer import (
    STATS_FILE,
    is_cortical_stats,
    read_stats,
    stats_atlas,
    stats_scan,
)
from neurovnn.io.formats._manifest import (
    CACHE_VARIABLE,
    Located,
    bundled_manifest,
    bundled_names,
    locate,
)
from neurovnn.io.formats._map_names import Map, is_vertex_file, map_at
from neurovnn.io.formats._vertices import average
from neurovnn.io.formats._volumes import (
    CAT12_ATLAS,
    TISSUES,
    volume_columns,
    volumes_beside,
    with_tissues_summed,
)
