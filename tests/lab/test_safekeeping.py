"""Accounts, the audit log, the bin and backups."""

import threading
import zipfile
from datetime import timedelta

import pytest

from core.errors import MicrotallyError, NotAllowed
from core.lab import accounts, audit, housekeeping, releases
from core.lab.batches import Settings, create_batch, list_batches
from core.lab.opening import Actor
from core.lab.results import batch_results
from core.report.downloads import OBJECTS, PDF
from core.store.database import DATABASE_FILE, Store
from tests.helpers import add_files, analyse_all, analysed_batch, label_queue, run

PASSWORD = "long enough password"


@pytest.fixture
def staff(store):
    for role in ("admin", "technician", "viewer"):
        accounts.add_account(store, role, role, PASSWORD)
    return store


def as_user(store, name):
    return store.used_by(accounts.find_actor(store, accounts.log_in(store, name, PASSWORD, "here")))


def write(store):
    return create_batch(store, Settings("", "sperm"))


def test_only_hashes_are_stored(staff):
    token = accounts.log_in(staff, " Admin ", PASSWORD, "here")
    content = b"".join(path.read_bytes() for path in staff.folder.glob(f"{DATABASE_FILE}*"))
    assert b"$argon2id$" in content
    assert PASSWORD.encode() not in content and token.encode() not in content


def test_each_role_writes_only_what_it_may(staff):
    viewer, technician = as_user(staff, "viewer"), as_user(staff, "technician")
    write(technician)
    for forbidden in (
        lambda: write(viewer),
        lambda: accounts.change_account(viewer, "viewer", role="admin"),
        lambda: accounts.add_account(technician, "x", "admin", PASSWORD),
        lambda: accounts.change_account(technician, "admin", password=PASSWORD),
        lambda: housekeeping.empty_bin(technician, []),
        lambda: write(staff.used_by(Actor(local=True))),
    ):
        with pytest.raises(NotAllowed):
            forbidden()


@pytest.mark.parametrize("change", [{"revoked": True}, {"role": "viewer"}, {"password": PASSWORD}])
def test_a_login_that_is_open_writes_nothing_once_it_is_taken_away(staff, change):
    technician = as_user(staff, "technician")
    accounts.change_account(staff, "technician", **change)
    with pytest.raises(NotAllowed):
        write(technician)


def test_a_login_ends_at_logout_and_by_itself(staff, monkeypatch):
    token = accounts.log_in(staff, "viewer", PASSWORD, "here")
    accounts.log_out(staff, token)
    assert accounts.find_actor(staff, token) is None
    monkeypatch.setattr(accounts, "SESSION_LIFE", timedelta(seconds=-1))
    assert accounts.find_actor(staff, accounts.log_in(staff, "viewer", PASSWORD, "here")) is None


def test_guessing_is_limited_until_the_password_is_reset(staff):
    for attempt in range(accounts.TRIES_PER_NAME):
        with pytest.raises(NotAllowed, match="wrong"):
            accounts.log_in(staff, "viewer", "guess", f"address {attempt}")
    with pytest.raises(NotAllowed, match="Too many"):
        accounts.log_in(staff, "viewer", PASSWORD, "here")
    as_user(staff, "technician")
    reset = run(
        "user", "reset-password", "viewer", "--data", staff.folder, typed=f"{PASSWORD}\n" * 2
    )
    assert reset.exit_code == 0
    assert as_user(staff, "viewer").actor.name == "viewer"


def test_the_last_admin_stays(staff):
    with pytest.raises(MicrotallyError, match="no admin"):
        accounts.change_account(staff, "admin", revoked=True)


def test_the_user_commands(store):
    typed = f"{PASSWORD}\n" * 2
    assert run("user", "add", "one", "--data", store.folder, typed=typed).exit_code == 0
    assert run("user", "add", "two", "--data", store.folder, typed=typed).exit_code == 0
    assert run("user", "add", "ONE", "--data", store.folder, typed=typed).exit_code == 2
    listed = run("user", "list", "--data", store.folder).stdout.split()
    assert listed == ["one", "admin", "two", "technician"]


def test_the_log_tells_who_did_what_and_outlasts_the_batch(staff, sperm_fields):
    technician = as_user(staff, "technician")
    batch = write(technician)
    add_files(technician, batch, dict(list(sperm_fields.items())[:2]))
    analyse_all(staff)
    label_queue(technician, batch, ["normal"] * 3)
    releases.release(technician, batch, None, "somebody else")
    assert releases.list_releases(staff, batch)[0].operator == "technician"
    housekeeping.delete_batch(technician, batch)
    housekeeping.empty_bin(as_user(staff, "admin"), [batch])
    entries = [(one.who, one.action, one.times) for one in audit.read_log(staff) if one.batch]
    actions = [("deleted", 1), ("released", 1), ("labelled", 3), ("uploaded", 2)]
    assert entries == [("admin", "erased", 1), *(("technician", *action) for action in actions)]


def test_a_deleted_batch_comes_back_until_the_bin_is_emptied(store, sperm_fields):
    shared, own = list(sperm_fields.items())[:2]
    kept, batch = analysed_batch(store, dict([shared])), analysed_batch(store, dict([shared, own]))
    label_queue(store, batch, ["abnormal"] * 5)
    before = OBJECTS.make(batch_results(store, batch).results)
    housekeeping.delete_batch(store, batch)
    assert [one.id for one in list_batches(store)] == [kept]
    housekeeping.restore_batch(store, batch)
    housekeeping.empty_bin(store, [batch])
    assert OBJECTS.make(batch_results(store, batch).results) == before

    housekeeping.delete_batch(store, batch)
    use = housekeeping.disk_use(store)
    housekeeping.empty_bin(store, [batch])
    assert use.files - housekeeping.disk_use(store).files == use.bin == len(own[1])
    assert PDF.make(batch_results(store, kept).results)
    assert write(store) > batch


def test_a_backup_taken_during_work_restores_to_the_same_reports(store, sperm_fields, tmp_path):
    batch = analysed_batch(store, dict(list(sperm_fields.items())[:3]))
    label_queue(store, batch, ["normal", "abnormal"] * 4)
    releases.release(store, batch, None, "Operator")
    stop, busy = threading.Event(), write(store)

    def keep_uploading():
        for number in range(10**6):
            add_files(store, busy, {f"{number}.png": str(number).encode()})
            if stop.is_set():
                return

    (uploading := threading.Thread(target=keep_uploading)).start()
    status = run("backup", tmp_path / "b.zip", "--data", store.folder).exit_code
    stop.set()
    uploading.join()
    assert status == run("restore", tmp_path / "b.zip", "--data", tmp_path / "new").exit_code == 0

    restored = Store(tmp_path / "new")
    analyse_all(restored)
    assert all(
        "not an image" in one.cause for one in batch_results(restored, busy).results.refusals
    )
    reports = [
        [OBJECTS.make(batch_results(lab, batch).results)]
        + [path.read_bytes() for path in releases.list_releases(lab, batch)[0].files.values()]
        for lab in (store, restored)
    ]
    assert reports[0] == reports[1]


def test_restoring_replaces_nothing_and_trusts_no_file(store, sperm_fields, tmp_path):
    analysed_batch(store, dict(list(sperm_fields.items())[:1]))
    run("backup", tmp_path / "b.zip", "--data", store.folder)
    assert "not empty" in run("restore", tmp_path / "b.zip", "--data", store.folder).stderr
    with (
        zipfile.ZipFile(tmp_path / "b.zip") as good,
        zipfile.ZipFile(tmp_path / "bad.zip", "w") as bad,
    ):
        for name in good.namelist():
            bad.writestr(name, good.read(name) + b"x" * name.startswith("files"))
    assert "damaged" in run("restore", tmp_path / "bad.zip", "--data", tmp_path / "new").stderr
    assert not list((tmp_path / "new").iterdir())
