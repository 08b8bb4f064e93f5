import random

from stillwatch.v1.admission_pb2 import AppendAuditRequest
from stillwatch.v1.audit_pb2 import AuditEntry, ListAuditEntriesRequest


async def test_pages_give_each_entry_once_in_order_of_time_however_often_it_was_sent(registry):
    chance = random.Random(0)
    entries = [
        AuditEntry(details=str(number), time={"seconds": 2 * 10**9 + chance.randrange(10)})
        for number in range(40)
    ]
    for stop in (25, 40):
        ids = map(str, range(stop))
        await registry.AppendAudit(AppendAuditRequest(entry_ids=ids, entries=entries[:stop]))
    request, found = ListAuditEntriesRequest(page_size=7), []
    while not found or request.page_token:
        page = await registry.ListAuditEntries(request)
        found += page.entries
        request.page_token = page.next_page_token
    assert found == sorted(entries, key=lambda each: each.time.seconds)[::-1]
