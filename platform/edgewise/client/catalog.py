"""The catalog methods of the typed client that write data, train models and manage versions."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any, Unpack

from edgewise.client.jobs import WaitOptions, wait_for_job
from edgewise.client.queries import CatalogQueries
from edgewise.client.records import Id, Record, TabularData, build_record, iterate_records, split_batches
from edgewise.data.repeated_events import RepeatCounter
from edgewise.errors import EdgewiseError
from edgewise.schemas.limits import DEFAULT_EVENT_TYPE
from edgewise.schemas.responses import CatalogSummary, Job, Version, Written


class Catalog(CatalogQueries):
    """Read and write access to one catalog.

    Write methods accept a Polars or pandas data frame or an iterable of dicts. With `wait=True`, they return
    only when subsequent responses reflect the write.
    """

    def configure(
        self,
        *,
        language: str | None = None,
        time_zone: str | None = None,
        news: bool | None = None,
        transitions: bool | None = None,
        **settings: Any,
    ) -> CatalogSummary:
        """Create or update the catalog. A named argument that is None leaves its setting unchanged.

        Args:
            language: An ISO 639-1 code.
            time_zone: An IANA name, for timestamps without a UTC offset.
            news: Whether items are articles with a one-day lifetime.
            transitions: Whether to count transitions.
            **settings: Catalog settings. None resets one to its default.

        Returns:
            The catalog's summary.
        """
        body = {
            "language": language,
            "time_zone": time_zone,
            "news": news,
            "transitions": transitions,
            "settings": settings,
        }
        return CatalogSummary(**self._send_request("PUT", "", body))

    def put_items(self, items: TabularData, *, wait: bool = False) -> list[str]:
        """Create or replace items, and return their ids."""
        responses = self._write_batches("PUT", "items", iterate_records(items, is_item=True), wait)
        return _collect_unique_ids(responses, "ids")

    def update_items(self, items: TabularData, *, wait: bool = False) -> list[str]:
        """Update the given fields of items, and return their ids.

        None in a dict removes the field. A null in a data frame leaves it unchanged.
        """
        records = iterate_records(items, is_item=True, keep_none=True)
        return _collect_unique_ids(self._write_batches("PATCH", "items", records, wait), "ids")

    def delete_item(self, id: Id, *, wait: bool = False) -> Job:
        """Delete an item, and return the job that completes the deletion."""
        query = build_record({"id": id})
        return Job(**self._send_request("DELETE", "/items", is_idempotent=False, wait=wait, **query))

    def add_events(self, events: TabularData, *, wait: bool = False) -> Written:
        """Store events, in batches that are safe to retry.

        Args:
            events: Rows with `user`, `item`, and any of `id`, `type`, `weight`, `at` and `impression`.
            wait: Whether to return only once recommendations reflect the events.

        Returns:
            The counts over all batches. Equal rows without an `id` are all stored.
        """
        records = _assign_repeat_numbers(iterate_records(events))
        return _sum_write_results(self._write_batches("POST", "events", records, wait))

    def add_impressions(self, impressions: TabularData, *, wait: bool = False) -> Written:
        """Store impressions, in batches that are safe to retry.

        Args:
            impressions: Rows with `user`, `shown`, and any of `id`, `clicked` and `at`.
            wait: Whether to return only once recommendations reflect the impressions.

        Returns:
            The counts over all batches.
        """
        # Clicks are deduplicated by timestamp, so the default is assigned here and stays the same in a retry.
        now = datetime.now(UTC)
        records = (
            {"at": now + timedelta(microseconds=index)} | record
            for index, record in enumerate(iterate_records(impressions))
        )
        return _sum_write_results(self._write_batches("POST", "impressions", records, wait))

    def _write_batches(self, method: str, resource: str, records: Iterator[Record], wait: bool) -> list[Any]:
        """Send `records` to `/{resource}` in batches, and return the response to each batch."""
        responses = []
        stored_count = 0
        try:
            for batch in split_batches(records):
                responses.append(self._send_request(method, f"/{resource}", {resource: batch}, wait=wait))
                stored_count += len(batch)
        except EdgewiseError as error:
            if not stored_count:
                raise
            raise type(error)(
                f"The first {stored_count:,} {resource} are stored. "
                f"The next batch failed (row indices are relative to it): {error}"
            ) from None
        return responses

    def erase_user(self, id: Id) -> bool:
        """Erase a user's data and reject their future events. Return whether the user existed."""
        return self._send_request("DELETE", "/users", **build_record({"id": id}))["known"]

    def readmit_user(self, id: Id) -> None:
        """Accept events from an erased user again."""
        self._send_request("PUT", "/users", **build_record({"id": id}))

    def start_training(self, model: str | None = None, settings: Mapping[str, Any] | None = None) -> Job:
        """Enqueue a training job for `model`, or for all applicable models, and return it without waiting."""
        return Job(**self._send_request("POST", "/jobs", {"model": model, "settings": dict(settings or {})}))

    def train(
        self,
        model: str | None = None,
        settings: Mapping[str, Any] | None = None,
        **options: Unpack[WaitOptions],
    ) -> Job:
        """Call `start_training` and wait for the job to succeed.

        Raises:
            JobFailed: The job failed or was cancelled.
            JobTimeout: The job is unfinished after `timeout` seconds.
        """
        return wait_for_job(self._transport, self.start_training(model, settings).id, **options)

    def promote(self, model: str, version: int, *, expected_version: int | None = None) -> list[Version]:
        """Promote a version in the state `kept` or `held` to `live`.

        Args:
            model: The model's name.
            version: The version number.
            expected_version: Raise `Conflict` unless this version is live.

        Returns:
            The model's versions, newest first.
        """
        return self._send_version_action(
            "promote", model=model, version=version, expected_version=expected_version
        )

    def roll_back(self, model: str, *, expected_version: int | None = None) -> list[Version]:
        """Roll back to the previously live version.

        Args:
            model: The model's name.
            expected_version: Raise `Conflict` unless this version is live.

        Returns:
            The model's versions, newest first.
        """
        return self._send_version_action("rollback", model=model, expected_version=expected_version)

    def withdraw(self, model: str, *, expected_version: int | None = None) -> list[Version]:
        """Stop serving and retraining a model. Its versions are kept and can be promoted.

        Args:
            model: The model's name.
            expected_version: Raise `Conflict` unless this version is live.

        Returns:
            The model's versions, newest first.
        """
        return self._send_version_action("withdraw", model=model, expected_version=expected_version)

    def prune(self, model: str | None = None) -> list[Version]:
        """Delete the vectors, index and weights of every version that is not live."""
        return self._send_version_action("prune", model=model)

    def _send_version_action(self, action: str, **body: Any) -> list[Version]:
        # A retried rollback would go back two versions, and a retry with expected_version would report a false 409.
        is_idempotent = action != "rollback" and body.get("expected_version") is None
        response = self._send_request("POST", f"/versions/{action}", body, is_idempotent=is_idempotent)
        return [Version(**version) for version in response["versions"]]

    def drop(self, **options: Unpack[WaitOptions]) -> Job:
        """Delete the catalog with all its data and models, and wait for the deletion job to succeed."""
        job_id = self._send_request("DELETE", "", is_idempotent=False)["id"]
        return wait_for_job(self._transport, job_id, **options)


def _assign_repeat_numbers(events: Iterable[Record]) -> Iterator[Record]:
    """Set `repeat`, without which equal events in different batches would count as duplicates."""
    counter = RepeatCounter()
    for event in events:
        has_id = "id" in event
        time_or_impression = event.get("at") if has_id else event.get("impression", event.get("at"))
        if not has_id and time_or_impression is None:
            yield event
            continue
        fields = event.get("id"), event.get("user"), event.get("item"), event.get("type", DEFAULT_EVENT_TYPE)
        key = hash(repr((fields, time_or_impression)))
        repeat = counter.assign_repeat_number(key, has_id, str(event.get("weight")))
        yield {"repeat": repeat} | event if repeat else event


def _collect_unique_ids(responses: Iterable[Any], field: str) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(response[field] for response in responses)))


def _sum_write_results(responses: list[Any]) -> Written:
    counts = {
        name: sum(response.get(name, 0) for response in responses)
        for name in ("created", "duplicates", "erased")
    }
    return Written(**counts, placeholders=_collect_unique_ids(responses, "placeholders"))
