"""The daemon in a thread of the test's own process."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

from mturk_pipeline import api


@contextmanager
def daemon(*files, **options):
    links, pages, interrupt = queue.Queue(), queue.Queue(), threading.Event()
    with ThreadPoolExecutor() as pool:
        callbacks = {"on_link": links.put, "on_serving": pages.put}
        outcomes = pool.submit(api.run, *files, interrupt=interrupt, **callbacks, **options)
        outcomes.add_done_callback(lambda _: links.put(None))
        try:
            link = links.get() or outcomes.result()
            yield SimpleNamespace(link=link.url, page=None if pages.empty() else pages.get())
        finally:
            interrupt.set()
        outcomes.result()
