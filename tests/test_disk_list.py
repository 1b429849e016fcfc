import pickle

import numpy as np

from mturk_pipeline import disk_list


def test_a_loop_over_indexes_reads_each_page_once(monkeypatch):
    monkeypatch.setattr(disk_list, "PAGE_LENGTH", 4)
    reads, load = [], pickle.load
    monkeypatch.setattr(pickle, "load", lambda file: reads.append(file) or load(file))
    entries = disk_list.DiskList(range(10))
    assert [entries[at] for at in np.arange(10)] == list(range(10))
    assert len(reads) == 2
    for each in range(10, 13):
        entries.append(each)
    assert (entries[11], entries[-1], entries[3:5]) == (11, 12, [3, 4])
