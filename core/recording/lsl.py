"""Lab Streaming Layer: finding streams, receiving them, and sending our own.

Nothing here touches the network until it is called.
"""

from __future__ import annotations

import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gazekin.core.errors import GazekinError, require_extra
from gazekin.core.formats.draft import distinct
from gazekin.core.recording.channels import mapping_for
from gazekin.core.recording.source import (
    POLL_S,
    Channel,
    Chunk,
    Description,
    Layout,
    Source,
    SourceLost,
    host_time,
)

MARKERS = "Gazekin markers"
SEARCH_S = 1.5
MOST_CHANNELS = 4096
_CONNECT_S = 5.0
_BUFFER_S = 120
_CHUNK_VALUES = 65_536


def library() -> Any:
    try:
        return require_extra("pylsl", "lsl", "Lab Streaming Layer")
    except RuntimeError as error:  # pylsl's way to say that its own library is missing
        raise GazekinError(f"Lab Streaming Layer could not be loaded: {error}") from error


def confine(folder: Path) -> None:
    """Keep LSL on this machine, and apart from other programs' streams, here and in the processes we start.

    It must come before LSL is first used, which is when it reads its settings.
    """
    settings = folder / "lsl_api.cfg"
    settings.write_text(
        f"[ports]\nIPv6 = disable\nMulticastPort = {(port := 20_000 + os.getpid() % 250 * 40)}\n"
        f"BasePort = {port + 1}\nPortRange = 32\n"
        "[multicast]\nResolveScope = machine\nListenAddress = 127.0.0.1\nMachineAddresses = {127.0.0.1}\n"
        f"[lab]\nKnownPeers = {{127.0.0.1}}\nSessionID = {uuid.uuid4().hex}\n"
        "[log]\nlevel = -3\n",
        "utf-8",
    )
    os.environ["LSLAPICFG"] = str(settings)


@dataclass(frozen=True, eq=False)
class Offer:
    """A stream that answered a search."""

    name: str
    host: str
    type: str
    channels: int
    rate_hz: float
    info: Any

    @property
    def summary(self) -> str:
        rate = f"{self.rate_hz:.4g} Hz" if self.rate_hz else "irregular"
        count = f"{self.channels} channel{'s' * (self.channels != 1)}"
        return ", ".join(filter(None, (self.type, count, rate, f"on {self.host}")))


def find_streams(wait_s: float = SEARCH_S) -> list[Offer]:
    """Asks the local network, or as far as LSL's own settings say."""
    found = [
        Offer(info.name(), info.hostname(), info.type(), info.channel_count(), info.nominal_srate(), info)
        for info in library().resolve_streams(wait_s)
    ]
    return sorted(found, key=lambda offer: (offer.name.casefold(), offer.host))


def find_named(names: Sequence[str], patience_s: float = 6.0) -> dict[str, Offer]:
    """Streams by name, or as `name@host`. Two that answer to one name may be two participants, so that fails."""
    deadline = host_time() + patience_s
    while True:
        offers = find_streams(1.0)
        matches = {name: _named(offers, name) for name in names}
        if all(matches.values()) or host_time() > deadline:
            break
    for name, found in matches.items():
        if not found:
            others = ", ".join(offer.name for offer in offers) or "none"
            raise GazekinError(f'No stream is named "{name}". Start its program. Streams found: {others}.')
        if len(found) > 1:
            listed = ", ".join(f"{offer.name}@{offer.host}" for offer in found)
            raise GazekinError(f'Several streams are named "{name}": {listed}. Add the host, or stop one.')
    return {name: found[0] for name, found in matches.items()}


def _named(offers: list[Offer], name: str) -> list[Offer]:
    exact = [offer for offer in offers if name in (offer.name, f"{offer.name}@{offer.host}")]
    return exact or [offer for offer in offers if offer.name.casefold() == name.casefold()]


class LslSource(Source):
    """`profile` names an import profile for its channels."""

    def __init__(self, offer: Offer, profile: str = "") -> None:
        self.name, self._offer, self._profile = offer.name, offer, profile
        self._lsl = library()
        self._next: Offer | None = offer
        self._inlet: Any = None
        self._text, self._heard = False, 0.0

    def open(self) -> Description:
        offer, self._next = self._next or self._look_again(), None
        if offer is None:
            raise SourceLost(f"{self.name} is not there.")
        if not 0 < offer.channels <= MOST_CHANNELS:
            raise GazekinError(f"{self.name} has {offer.channels} channels. The most is {MOST_CHANNELS}.")
        inlet = self._lsl.StreamInlet(offer.info, _BUFFER_S, as_numpy=True)
        try:
            description = _description(inlet.info(_CONNECT_S), self._lsl)
            inlet.open_stream(_CONNECT_S)
        except RuntimeError as error:
            raise SourceLost(
                f"{self.name} does not answer. Check its program and the firewall, and search again."
            ) from error
        self._inlet, self._offer, self._text, self._heard = inlet, offer, description.text, host_time()
        if description.text or (description.layout and not self._profile):
            return description
        return replace(description, mapping=mapping_for(self.name, description, self._profile))

    def read(self) -> Chunk | None:
        if self._offer.info.source_id():
            time.sleep(0 if self._inlet.samples_available() > self._most else POLL_S)
            chunk = self.rest()
        else:
            chunk = self._gather()
        if chunk:
            self._heard = host_time()
        elif host_time() - self._heard > self._silence_s():
            self._follow_a_restart()
        return chunk

    def rest(self) -> Chunk | None:
        return self._pull(0.0)

    def _gather(self) -> Chunk | None:
        """Pulls samples the moment they come: when a sender without a source id ends, LSL drops those waiting."""
        chunks, deadline = list[Chunk](), host_time() + POLL_S
        try:
            while (left := deadline - host_time()) > 0 and (chunk := self._pull(left)):
                chunks.append(chunk)
        except SourceLost:
            if not chunks:  # otherwise the next pull says so again
                raise
        if not chunks:
            return None
        return Chunk(
            np.concatenate([each.stamps for each in chunks]), np.concatenate([each.values for each in chunks])
        )

    @property
    def _most(self) -> int:
        return 64 if self._text else _CHUNK_VALUES // self._offer.channels

    def _pull(self, wait_s: float) -> Chunk | None:
        try:
            values, stamps = self._inlet.pull_chunk(wait_s, self._most, min_samples=1)
        except RuntimeError as error:
            raise SourceLost(f"{self.name} has gone.") from error
        if not len(stamps):
            return None
        if self._text:
            values = np.array([" ".join(map(_marker_text, row)) for row in values], object)
        return Chunk(stamps, values)

    def offset(self) -> float | None:
        with suppress(RuntimeError):  # not measured yet, or the sender is away
            return self._inlet.time_correction(0.0) - _lsl_clock_lead(self._lsl)
        return None

    def close(self) -> None:
        self._inlet = None

    def _silence_s(self) -> float:
        """After this long, the stream may have come back as another outlet."""
        rate = self._offer.rate_hz
        return max(1.0, 3 / rate) if rate else 15.0 if self._text else 3.0

    def _follow_a_restart(self) -> None:
        """LSL reconnects by itself only to a sender that kept its source id."""
        offer = self._look_again()
        self._heard = host_time()
        known = self._offer.info
        if offer is None or offer.info.uid() == known.uid():
            return
        if not known.source_id() or offer.info.source_id() != known.source_id():
            self._next = offer
            raise SourceLost(f"{self.name} was restarted.")

    def _look_again(self) -> Offer | None:
        """The same name on the same machine, and never one of two."""
        known = self._offer
        wanted = known.name, known.host, known.channels
        found = [offer for offer in find_streams(0.6) if (offer.name, offer.host, offer.channels) == wanted]
        return found[0] if len(found) == 1 else None


def _lsl_clock_lead(lsl: Any) -> float:
    """LSL's clock less `host_time`, from the quickest of a few readings."""
    readings = [(host_time(), lsl.local_clock(), host_time()) for _ in range(5)]
    before, middle, after = min(readings, key=lambda reading: reading[2] - reading[0])
    return middle - (before + after) / 2


def _marker_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else f"{value:.15g}"


@dataclass(frozen=True)
class _OwnHeader:
    """What Gazekin adds to a stream that it sends."""

    layout: Layout | None = None
    replays: str = ""


def _description(info: Any, lsl: Any) -> Description:
    element, fields = info.desc().child("channels").child("channel"), []
    for _ in range(info.channel_count()):
        fields.append([element.child_value(field).strip() for field in ("label", "unit", "type", "eye")])
        element = element if element.empty() else element.next_sibling("channel")
    labels = distinct([label or f"channel {place}" for place, (label, *_) in enumerate(fields, 1)])
    own = _OwnHeader()
    with suppress(msgspec.DecodeError):
        own = msgspec.json.decode(info.desc().child_value("gazekin"), type=_OwnHeader)
    rate, value_format = info.nominal_srate(), info.channel_format()
    return Description(
        tuple(Channel(label, *rest) for label, (_, *rest) in zip(labels, fields, strict=True)),
        rate,
        info.type(),
        wide=value_format in (lsl.cf_double64, lsl.cf_int32, lsl.cf_int64),
        text=value_format == lsl.cf_string or (not rate and info.type().lower() == "markers"),
        layout=own.layout,
        replays=own.replays,
    )


class Outlet:
    """A stream that others can receive. Stamps are `host_time`."""

    def __init__(self, name: str, description: Description, source_id: str | None = None) -> None:
        lsl = library()
        value_format = "string" if description.text else "double64" if description.wide else "float32"
        shape = len(description.channels), description.rate_hz, value_format
        info = lsl.StreamInfo(
            name, description.type, *shape, f"gazekin {name}" if source_id is None else source_id
        )
        channels = info.desc().append_child("channels")
        for channel in description.channels:
            element = channels.append_child("channel")
            for field, text in asdict(channel).items():
                element.append_child_value(field, text)
        own = _OwnHeader(description.layout, description.replays)
        info.desc().append_child_value("gazekin", msgspec.json.encode(own).decode())
        self._outlet, self._lead = lsl.StreamOutlet(info, max_buffered=_BUFFER_S), _lsl_clock_lead(lsl)

    @classmethod
    def for_markers(cls) -> Outlet:
        """Its source id stays the same from one recording to the next, so that receivers find it again."""
        import socket

        description = Description((Channel("marker"),), type="Markers", text=True)
        return cls(MARKERS, description, f"gazekin markers {socket.gethostname()}")

    @property
    def has_receivers(self) -> bool:
        return self._outlet.have_consumers()

    def send(self, chunk: Chunk) -> None:
        self._outlet.push_chunk(chunk.values, (chunk.stamps + self._lead).tolist())

    def send_text(self, text: str, stamp: float) -> None:
        self._outlet.push_sample([text], stamp + self._lead)
