"""The Celery application, for beat and for workers on the queues `edgewise.long` and `edgewise.short`.

The task implementations are imported on first use, so that beat and the workers start quickly.
"""

from threading import Thread

from celery.signals import setup_logging, worker_ready

from edgewise import logging_config
from edgewise.config.settings import load_settings
from edgewise.storage import task_queue

app = task_queue.create_celery_app(load_settings())
setup_logging.connect(logging_config.configure_logging)


@app.task(name=task_queue.RUN_JOB_TASK)
def run_job(job_id: str) -> None:
    """Run a training, purge or drop job."""
    from edgewise_workers import tasks

    tasks.run_job(job_id)


@app.task(name=task_queue.REFRESH_TASK)
def refresh_catalog(catalog_name: str) -> None:
    """Update one batch of a catalog's derived data."""
    from edgewise_workers import tasks

    tasks.refresh_catalog(catalog_name)


@app.task(name=task_queue.TICK_TASK)
def run_periodic_tasks() -> None:
    """Run scheduled training and periodic maintenance."""
    from edgewise_workers import tasks

    tasks.run_periodic_tasks()


@worker_ready.connect
def start_background_loop(**signal_arguments: object) -> None:
    """Start the background thread for the roles of the queues that this worker consumes."""
    from edgewise_workers.background_loop import run_background_loop

    queues = set(app.amqp.queues.consume_from)
    Thread(
        target=run_background_loop,
        kwargs={
            "is_trainer": task_queue.TRAINING_QUEUE in queues,
            "is_upkeep": task_queue.MAINTENANCE_QUEUE in queues,
        },
        daemon=True,
    ).start()
