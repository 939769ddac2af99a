-- Version 1 of the format: scheduling and cancelling. sqlite/writes.cpp does the same.

create function horolog.change(p_action text, p_kind text, p_key text, p_due bigint, p_payload bytea)
returns boolean language plpgsql
set enable_seqscan = off set jit = off set plan_cache_mode = force_generic_plan as $$
declare
  job record;
begin
  if p_action = 'schedule' then
    insert into horolog.jobs as jobs (kind, key, due, wake, payload) values (p_kind, p_key, p_due, p_due, p_payload)
    on conflict (kind, key, failure) do update set next_due = p_due, next_payload = p_payload
    where jobs.lease is not null and jobs.next_due is null;
    return found;
  end if;

  select lease, next_due into job from horolog.jobs where kind = p_kind and key = p_key and failure = 0 for update;
  if not found then return false; end if;

  if p_action = 'cancel' and job.lease is null then
    delete from horolog.jobs where kind = p_kind and key = p_key and failure = 0;
  elsif p_action = 'cancel' then
    update horolog.jobs set cancelled = true, next_due = null, next_payload = null
    where kind = p_kind and key = p_key and failure = 0;
    return job.next_due is not null;
  elsif job.lease is null and job.next_due is null then
    update horolog.jobs set due = p_due, wake = p_due, cancelled = false
    where kind = p_kind and key = p_key and failure = 0;
  else
    update horolog.jobs set next_due = p_due where kind = p_kind and key = p_key and failure = 0;
  end if;
  return true;
end $$;

-- For programs in other languages. It has the limits of include/horolog/durable/timers.hpp.
create function horolog.timer(action text, kind text, key text, due timestamptz default null, payload bytea default '')
returns boolean language plpgsql as $$
declare
  verb constant text := lower(btrim(action, E' \t\r\n'));
  end_of_time constant bigint := 9223372036854775;
  mistake constant text := case
    when verb is null or verb not in ('schedule', 'reschedule', 'cancel')
      then 'the action must be schedule, reschedule or cancel'
    when coalesce(octet_length(kind), 0) not between 1 and 256 then 'the kind must have from 1 to 256 bytes'
    when coalesce(octet_length(key), 0) not between 1 and 1024 then 'the key must have from 1 to 1024 bytes'
    when octet_length(payload) > 262144
      then format('the payload has %s bytes, and the limit is 262144', octet_length(payload))
    when verb <> 'cancel' and due is null then 'the due time is null'
  end;
begin
  if mistake is not null then raise invalid_parameter_value using message = 'horolog: ' || mistake; end if;
  -- A database in SQL_ASCII takes any bytes for text, and this raises an error unless they are UTF-8.
  perform convert_to(kind, 'UTF8'), convert_to(key, 'UTF8');
  return horolog.change(verb, kind, key,
                        greatest(-end_of_time, least(end_of_time, extract(epoch from due) * 1000000))::bigint,
                        coalesce(payload, ''));
end $$;
