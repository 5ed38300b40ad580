"""Files, folders and pipes as people save them, read into documents. Content decides the format, never the name."""

import codecs
import math
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from planner.model.errors import InputError
from providers import limits
from providers.document import Document

Bytes = bytes | bytearray
# Parses exactly one JSON value. Raises msgspec.DecodeError.
JsonDecoder = Callable[[memoryview], Any]

_CHUNK = 1 << 20
_LARGEST_HAND_WRITTEN = 4 << 20
_DATA_SUFFIXES = (".json", ".yaml", ".yml", ".jsonl", ".ndjson")
_UNRELATED = re.compile(
    r"(readme|license|notes|makefile|dockerfile)(\.txt)?|logs?\.txt|.*\.(log|md|rst|html|csv|tf|tfvars|hcl|tpl|sh|ps1"
    r"|py|go|js|png|jpe?g|svg|pdf|zip|tar|tgz|sarif|tmp|bak|orig)|.*~"
)
_LOOKS_LIKE_DATA = re.compile(rb'\A\s*(?:\{\s*"|\[\s*\{)|^\s*"?apiVersion"?\s*:', re.MULTILINE)
_DECLARATIONS = re.compile(rb'"(?:apiVersion|format_version)"')
_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What kubectl, its log library, Helm and gcloud write to stderr, and `2>&1` puts in the file. Also Markdown fences.
_NOISE = re.compile(
    rb"(?:[ \t\r\n]|\xef\xbb\xbf|(?:Warning:|WARNING:|Error from server|error: |No resources found|Flag --|Pulled: "
    rb"|Digest: |```|Listed 0 items|Cluster info dumped|[IWE]\d{4} \d\d:|\w+\.go:\d+: )[^\n]*)*+"
)
_JSON_SEPARATOR = re.compile(rb"---[ \t\r]*\n|(?://|#)[^\n]*|\x1a|\x1e")
_JSON_START = re.compile(rb'\{\s*(?:["}]|\Z)|\[\s*(?:[\[\]{"]|\Z)')
_JSON_ON_A_LATER_LINE = re.compile(rb'^(?:\{\s*"|\[\s*\{\s*")', re.MULTILINE)
_LOGS = re.compile(rb"==== START logs for container .*?(?:==== END logs for container [^\n]*|\Z)", re.DOTALL)
_TABLE = re.compile(rb"(?:NAME|NAMESPACE|LAST SEEN)[ \t]+[A-Z]|-{20,}\s+\||\+-{5,}|[A-Z]{6,}\t|Name: {3,}\S")
_BYTE_OFFSET = re.compile(r"\(byte (\d+)\)")


def read_documents(
    path: str | Path, *, with_lines: bool = False, decode_json: JsonDecoder | None = None
) -> Iterator[Document]:
    """Every document in a file, a pipe, "-" or a folder, whose hidden and unrelated files are passed over.

    `decode_json` lets a caller that knows the format parse large JSON its own way.
    """
    in_folder = str(path) != "-" and os.path.isdir(path)
    for file in _files_under(Path(path)) if in_folder else (path,):
        source = source_name(file)
        content = _read(file, source)
        expected = not in_folder or source.lower().removesuffix(".gz").endswith(_DATA_SUFFIXES)
        try:
            content = _as_utf8(_unpacked(content, source), source)
            yield from _parse(content, source, with_lines, decode_json or parse_json)
        except InputError:
            if expected or _LOOKS_LIKE_DATA.search(content[:4096]):
                raise


def source_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def _number(text: str) -> int | float:
    """Some tools write 2.0 for 2. YAML is read the same way."""
    number = float(text)
    if not math.isfinite(number):
        raise ValueError("a number is out of range")
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


_decode_plain = msgspec.json.Decoder(float_hook=_number).decode


def parse_json(content: Any) -> Any:
    """Plain data from JSON bytes. Raises msgspec.DecodeError, or RecursionError past the nesting limit."""
    data = _decode_plain(content)
    level = [data]
    for _ in range(limits.MAX_NESTING + 1):
        containers = (each.values() if type(each) is dict else each for each in level if type(each) in (dict, list))
        if not (level := [child for children in containers for child in children]):
            return data
    raise RecursionError


def _files_under(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}.") from error

    files: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        wanted = (n for n in names if not n.startswith(".") and not _UNRELATED.fullmatch(n.lower().removesuffix(".gz")))
        files += (file for name in sorted(wanted) if (file := Path(parent, name)).is_file())
        if len(files) > limits.MAX_FOLDER_FILES:
            raise InputError(f"{folder}: holds more than {limits.MAX_FOLDER_FILES:,} files.")
    return files


def _read(path: str | Path, source: str) -> Bytes:
    try:
        if str(path) == "-":
            return _drain(sys.stdin.buffer, source)
        with open(path, "rb") as stream:
            _check_size(os.fstat(stream.fileno()).st_size, source)
            return _drain(stream, source)
    except OSError as error:
        raise InputError(f"{source}: cannot be read: {error.strerror}.") from error


def _drain(stream: BinaryIO, source: str) -> Bytes:
    content = bytearray()
    while chunk := stream.read(_CHUNK):
        content += chunk
        _check_size(len(content), source)
    return content


def _check_size(size: int, source: str) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise InputError(f"{source}: larger than the limit of {limits.MAX_FILE_BYTES >> 20:,} MiB. Split it by kind.")


def _unpacked(content: Bytes, source: str) -> Bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    unpacked = bytearray()
    inflater = zlib.decompressobj(wbits=31)
    # Small steps bound what one of them can unpack to, and stay in the processor's cache.
    step = 1 << 13
    try:
        for start in range(0, len(content), step):
            packed = bytes(content[start : start + step])
            while packed.lstrip(b"\0") if inflater.eof else packed:
                if inflater.eof:
                    inflater = zlib.decompressobj(wbits=31)
                unpacked += inflater.decompress(packed)
                packed = inflater.unused_data
            _check_size(len(unpacked), f"{source} (unpacked)")
            if len(unpacked) > max(limits.GZIP_RATIO_FROM_BYTES, (start + step) * limits.MAX_GZIP_RATIO):
                raise InputError(f"{source}: unpacks to over {limits.MAX_GZIP_RATIO} times its size, past the limit.")
    except zlib.error as error:
        raise InputError(f"{source}: the gzip data is damaged.") from error
    if not inflater.eof:
        raise InputError(f"{source}: the gzip data is truncated. Save or copy the file again.")
    return unpacked


def _as_utf8(content: Bytes, source: str) -> Bytes:
    encoding = next((name for mark, name in _ENCODINGS if content.startswith(mark)), "")
    if not encoding and len(content) > 3 and content[:4].count(0) == 2:
        encoding = "utf-16-le" if content[0] else "utf-16-be"
    try:
        if encoding:
            return content.decode(encoding).encode()
    except UnicodeError as error:
        raise InputError(f"{source}: the {encoding.upper()} text is damaged or truncated.") from error
    if content.startswith(b"PK\x03\x04") or content[257:262] == b"ustar":
        raise InputError(f"{source}: this is an archive. Unpack it and give the folder.")
    if content.isascii():
        return content
    # A Windows code page can only differ in free text, which caplan does not use: names and labels are ASCII.
    return content.decode(errors="replace").encode()


def _parse(content: Bytes, source: str, with_lines: bool, decode_json: JsonDecoder) -> list[Document]:
    start = _after_noise(content, 0)
    if _TABLE.match(content, start):
        raise InputError(
            f"{source}: this is a table or a description, made for people. Save it again with "
            "`-o json` (kubectl), `--output json` (aws) or `--format=json` (gcloud)."
        )
    try:
        if _JSON_START.match(content, start):
            documents = _json_documents(content, start, source, decode_json)
            # Lines cost a second, slower parse. They matter in manifests and plans, not in a cloud's replies.
            wanted = with_lines and len(content) < _LARGEST_HAND_WRITTEN and _DECLARATIONS.search(content)
            return _with_json_lines(documents, content, start) if wanted else documents
    except InputError as not_json:
        # JSON with comments or trailing commas is still YAML, and kubectl accepts flow-style YAML.
        if "truncated" in str(not_json) or len(content) > _LARGEST_HAND_WRITTEN:
            raise
        try:
            return _yaml_documents(content, start, source, with_lines)
        except InputError:
            raise not_json from None
    try:
        return _yaml_documents(content, start, source, with_lines)
    except InputError:
        # Some other message, or a shell prompt, above the JSON.
        later = _JSON_ON_A_LATER_LINE.search(content, start, start + 8192)
        if not later or b"apiVersion:" in content[: later.start()]:
            raise
        return _json_documents(content, later.start(), source, decode_json)


def _after_noise(content: Bytes, position: int) -> int:
    noise = _NOISE.match(content, position)
    return noise.end() if noise else position


def _yaml_documents(content: Bytes, start: int, source: str, with_lines: bool) -> list[Document]:
    from providers.yaml_loader import load_yaml

    # Blank lines stand in for the noise, so that line numbers stay true.
    indent = content[content.rfind(b"\n", 0, start) + 1 : start].replace(codecs.BOM_UTF8, b"")
    body = _LOGS.sub(b"", content[start:]) if b"\n==== START logs" in content else content[start:]
    text = b"\n" * content.count(b"\n", 0, start) + (indent if body else b"") + body
    return load_yaml(text.decode().rstrip("\x1a").replace("\n```", "\n#"), source, with_lines=with_lines)


def _with_json_lines(documents: list[Document], content: Bytes, start: int) -> list[Document]:
    """JSON is YAML, whose parser knows the lines. Where it disagrees, the documents go without."""
    source = documents[0].source
    separated = re.sub(rb"(?m)^\{", b"--- {", content[start:].replace(b"\t", b" "))
    try:
        parsed = _yaml_documents(bytes(content[:start]) + separated, start, source, with_lines=True)
    except InputError:
        return documents
    if len(parsed) != len(documents):
        return documents
    return [Document(source, each.data, twin.lines) for each, twin in zip(documents, parsed, strict=True)]


def _json_documents(content: Bytes, position: int, source: str, decode: JsonDecoder) -> list[Document]:
    documents = []
    while position < len(content):
        if between := _LOGS.match(content, position) or _JSON_SEPARATOR.match(content, position):
            position = between.end()
        else:
            data, position = _json_value(content, position, source, decode)
            documents.append(Document(source, data))
        position = _after_noise(content, position)
    return documents


def _json_value(content: Bytes, start: int, source: str, decode: JsonDecoder) -> tuple[Any, int]:
    """The JSON value that begins at `start`, and where it ends."""
    view = memoryview(content)
    try:
        try:
            return decode(view[start:]), len(content)
        except msgspec.DecodeError as error:
            if "trailing characters" not in str(error):
                raise
            end = start + _error_offset(error) - 1
            return decode(view[start:end]), end
    except RecursionError:
        raise InputError(f"{source}: nested more than {limits.MAX_NESTING} levels deep.") from None
    except msgspec.DecodeError as error:
        if "truncated" in str(error):
            raise InputError(f"{source}: the JSON is truncated: it stops part way. Save it again.") from None
        line = content.count(b"\n", 0, start + _error_offset(error)) + 1
        problem = _BYTE_OFFSET.sub("", str(error)).removeprefix("JSON is malformed: ").partition(" - at ")[0].strip()
        raise InputError(f"{source}:{line}: not valid JSON: {problem}.") from None


def _error_offset(error: msgspec.DecodeError) -> int:
    found = _BYTE_OFFSET.search(str(error))
    return int(found[1]) if found else 0
