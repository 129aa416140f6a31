# Each thread pool with the tasks that wait in its queue, the longest queue first.
#
#   heapscan script pool-backlogs.star SNAPSHOT

POOL = "java.util.concurrent.ThreadPoolExecutor"

def work(task):
    """Unwraps a task that was given to submit()."""
    for wrapper in ["callable", "task"]:
        task = getattr(task, wrapper, None) or task
    return task

def commonest(tasks):
    counts = {}
    for task in tasks:
        name = class_name(work(task))
        counts[name] = counts.get(name, 0) + 1
    return max(counts, key = counts.get) if counts else None

# A queue that is not the JDK's cannot be measured.
pools = instances(POOL).where("type(workQueue) == 'collection'") if has_class(POOL) else []

for pool in sorted(pools, key = lambda pool: -len(pool.workQueue)):
    emit(
        address = address(pool),
        waiting = len(pool.workQueue),
        retained = retained(pool.workQueue),
        workers = len(pool.workers),
        max_workers = pool.maximumPoolSize,
        thread = min([worker.thread.name for worker in pool.workers] or [None]),
        commonest_task = commonest(pool.workQueue),
    )
