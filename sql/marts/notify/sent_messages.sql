-- What `jobledger notify --send` has sent. The texts are in the warehouse's raw/_mail/sent.jsonl.
-- Grain: one row per message that a mail server has taken.

select message_number, sent_at, sent_by, is_digest, user_name, address, subject, jobs, budgets
from book_messages
order by message_number
