
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA horolog;

CREATE TYPE horolog.ending AS (
	kind text,
	key text,
	fence bigint,
	outcome text,
	only_if_lapsed boolean,
	retry_in bigint,
	error text,
	started bigint,
	ended bigint,
	history bigint
);

CREATE TYPE horolog.handled AS (
	kind text,
	may_claim_ahead boolean
);

CREATE TYPE horolog.job AS (
	kind text,
	key text,
	payload bytea,
	due bigint,
	wake bigint,
	attempt bigint,
	missed bigint,
	fence bigint,
	next_due bigint,
	ended bigint,
	expression text,
	zone text,
	jitter bigint,
	version bigint,
	lapsed boolean
);

CREATE TYPE horolog.renewal AS (
	kind text,
	key text,
	fence bigint
);

CREATE TYPE horolog.take AS (
	kind text,
	version bigint,
	next_due bigint,
	due bigint,
	missed bigint,
	why_skipped text,
	history bigint
);

CREATE FUNCTION horolog.announce() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
begin
  if new.key = '' or current_setting('transaction_isolation') <> 'read committed' or new.key = (
    select key from horolog.jobs
    where kind = new.kind and key <> '' and failure = 0 and not paused and lease is null
    order by wake limit 1
  ) then
    perform pg_notify('horolog', new.wake || ' ' || new.kind);
  end if;
  return null;
end $$;

CREATE FUNCTION horolog.apply(p_version bigint, p_endings horolog.ending[], p_renewals horolog.renewal[], p_takes horolog.take[], p_kinds horolog.handled[], p_schedules text[], p_lease bigint, p_free bigint, p_room bigint, OUT endings bigint[], OUT renewals bigint[], OUT takes bigint[], OUT jobs horolog.job[], OUT more boolean, OUT blocked boolean, OUT next bigint) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
declare
  present constant bigint := horolog.clock();
begin
  if p_version <> (select version from horolog.format) then
    raise sqlstate 'HL001' using message = 'a later release has changed its format, so upgrade this program';
  end if;
  if cardinality(p_endings) > 0 then endings := horolog.end_runs(p_endings, present); end if;
  for n in 1 .. cardinality(p_renewals) loop
    renewals[n] := horolog.renew(p_renewals[n], present + p_lease);
  end loop;
  for n in 1 .. cardinality(p_takes) loop
    takes[n] := horolog.take_schedule(p_takes[n], present, p_lease);
  end loop;
  if cardinality(p_endings) + cardinality(p_takes) > 0 then
    perform horolog.trim_history(kind, max(history))
    from (select kind, history from unnest(p_endings) union all select kind, history from unnest(p_takes)) as written
    where history between 1 and 2 ^ 62 group by kind;
  end if;
  if p_room > 0 then
    select * into jobs, more, blocked, next from horolog.look(p_kinds, p_schedules, present, p_lease, p_free, p_room);
  end if;
end $$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE horolog.jobs (
    kind text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    failure bigint DEFAULT 0 NOT NULL,
    due bigint,
    wake bigint,
    attempt bigint DEFAULT 0 NOT NULL,
    missed bigint DEFAULT 0 NOT NULL,
    fence bigint,
    lease bigint,
    paused boolean DEFAULT false NOT NULL,
    cancelled boolean DEFAULT false NOT NULL,
    next_due bigint,
    expression text,
    zone text,
    jitter bigint,
    revision bigint,
    version bigint,
    ended bigint,
    failed_due bigint,
    error text,
    payload bytea,
    next_payload bytea
)
WITH (fillfactor='45', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000');

CREATE FUNCTION horolog.as_job(j horolog.jobs, lapsed boolean) RETURNS horolog.job
    LANGUAGE sql IMMUTABLE
    RETURN ROW((j).kind, (j).key, (j).payload, (j).due, (j).wake, (j).attempt, (j).missed, (j).fence, (j).next_due, (j).ended, (j).expression, (j).zone, (j).jitter, (j).version, lapsed)::horolog.job;

CREATE FUNCTION horolog.change(p_action text, p_kind text, p_key text, p_due bigint, p_payload bytea) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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

CREATE FUNCTION horolog.claim(h horolog.handled, p_now bigint, p_until bigint, p_lease bigint, p_free bigint, p_room bigint, OUT claimed horolog.job[], OUT lapsed horolog.job[], OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
  places tid[];
  is_lapsed boolean[];
  needs_a_free_thread boolean[];
  taken integer;
  new_fence bigint;
begin
  select array_agg(ctid), array_agg(lease is not null), array_agg(not may_wait)
  into places, is_lapsed, needs_a_free_thread
  from (
    select ctid, lease, h.may_claim_ahead and attempt = 0 and coalesce(octet_length(payload), 0) <= 8192 as may_wait
    from horolog.jobs
    where kind = h.kind and key <> '' and failure = 0 and not paused and wake <= p_until
      and (lease is null or lease <= p_now)
    order by wake limit p_room for update skip locked
  ) as candidates;
  more := false;
  if places is null then return; end if;

  taken := least(cardinality(places), array_position(is_lapsed, true) - 1,
                 array_position(needs_a_free_thread, true, p_free::integer + 1) - 1);
  more := taken < cardinality(places) or taken = p_room;
  if true = any (is_lapsed) then
    lapsed := array(select horolog.as_job(j, true) from horolog.jobs as j where ctid = any (places) and lease is not null);
  end if;
  if taken = 0 then return; end if;

  -- It is drawn once the rows are locked, so it is greater than any that they have had.
  new_fence := nextval('horolog.fences');
  with updated as (
    update horolog.jobs as j set attempt = attempt + 1, fence = new_fence, lease = p_now + p_lease
    where ctid = any (places[:taken]) returning horolog.as_job(j, false) as job
  ) select array(select job from updated) into claimed;
end $$;

CREATE FUNCTION horolog.clock() RETURNS bigint
    LANGUAGE sql
    RETURN ((EXTRACT(epoch FROM clock_timestamp()) * (1000000)::numeric))::bigint;

CREATE FUNCTION horolog.commit_durably() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
  if current_setting('synchronous_commit') = 'off' then perform set_config('synchronous_commit', 'on', true); end if;
  return null;
end $$;

CREATE FUNCTION horolog.end_run(e horolog.ending, p_now bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
declare
  job record;
begin
  select ctid, due, attempt, missed, lease, paused, cancelled, next_due into job from horolog.jobs
  where kind = e.kind and key = e.key and failure = 0 and fence = e.fence for update skip locked;
  if not found then return horolog.refusal(e.kind, e.key, e.fence); end if;
  if e.only_if_lapsed and job.lease > p_now then return 0; end if;

  if e.history > 0 then
    insert into horolog.history (kind, key, outcome, due, started, ended, attempt, missed, fence, error)
    values (e.kind, e.key, e.outcome, job.due, e.started, e.ended, job.attempt, job.missed, e.fence, nullif(e.error, ''));
  end if;

  if e.outcome = '' or (e.retry_in is not null and not job.cancelled) then
    update horolog.jobs set fence = null, lease = null, version = version + 1,
      wake = case when e.outcome in ('failed', 'timed_out') then p_now + e.retry_in else wake end,
      attempt = attempt - (e.outcome in ('', 'interrupted'))::integer, error = coalesce(nullif(e.error, ''), error)
    where ctid = job.ctid;
  elsif e.key = '' and job.cancelled then
    delete from horolog.jobs where ctid = job.ctid;
    delete from horolog.history where kind = e.kind and key = '';
  elsif e.key = '' then
    update horolog.jobs set fence = null, lease = null, version = version + 1, due = null, attempt = 0, missed = 0,
      wake = next_due + jitter, ended = case when e.only_if_lapsed then ended else e.ended end,
      error = case when e.outcome <> 'done' then e.error end, failed_due = case when e.outcome <> 'done' then due end
    where ctid = job.ctid;
  else
    if e.outcome <> 'done' and not job.cancelled then
      insert into horolog.jobs (kind, key, failure, due, attempt, error, payload)
      select kind, key, fence, due, attempt, e.error, payload from horolog.jobs where ctid = job.ctid;
    end if;
    if job.next_due is null then
      delete from horolog.jobs where ctid = job.ctid;
    else
      update horolog.jobs set fence = null, lease = null, due = next_due, wake = next_due, attempt = 0, error = null,
        cancelled = false, payload = coalesce(next_payload, payload), next_due = null, next_payload = null
      where ctid = job.ctid;
    end if;
  end if;
  return 1;
end $$;

CREATE FUNCTION horolog.end_runs(p_endings horolog.ending[], p_now bigint) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
  answers bigint[] := array_fill(1, array[cardinality(p_endings)]);
  one_by_one bigint[] := '{}';
  batch record;
  deleted text[];
  n bigint;
begin
  for batch in
    select kind, fence, outcome = 'done' and history = 0 and key <> '' as is_plain,
           array_agg(key) as keys, array_agg(ordinality) as places
    from unnest(p_endings) with ordinality group by 1, 2, 3
  loop
    deleted := '{}';
    if batch.is_plain then
      with gone as (
        delete from horolog.jobs where ctid = any (array(
          select ctid from horolog.jobs
          where kind = batch.kind and key = any (batch.keys) and failure = 0 and fence = batch.fence and next_due is null
          for update skip locked))
        returning key
      ) select array(select key from gone) into deleted;
    end if;
    if cardinality(deleted) < cardinality(batch.keys) then
      one_by_one := one_by_one || array(select place from unnest(batch.keys, batch.places) as u (key, place)
                                        where key not in (select unnest(deleted)));
    end if;
  end loop;
  for n in select unnest(one_by_one) order by 1 loop
    answers[n] := horolog.end_run(p_endings[n], p_now);
  end loop;
  return answers;
end $$;

CREATE PROCEDURE horolog.exchange(IN p_version bigint, IN p_endings horolog.ending[], IN p_renewals horolog.renewal[], IN p_takes horolog.take[], IN p_kinds horolog.handled[], IN p_schedules text[], IN p_lease bigint, IN p_free bigint, IN p_room bigint, OUT present bigint, OUT endings bigint[], OUT renewals bigint[], OUT takes bigint[], OUT jobs horolog.job[], OUT more boolean, OUT blocked boolean, OUT next bigint)
    LANGUAGE plpgsql
    AS $$
begin
  if current_setting('transaction_isolation') <> 'read committed' then
    commit;
    set transaction isolation level read committed;
  end if;
  select * into endings, renewals, takes, jobs, more, blocked, next
  from horolog.apply(p_version, p_endings, p_renewals, p_takes, p_kinds, p_schedules, p_lease, p_free, p_room);
  commit;
  present := horolog.clock();
end $$;

CREATE FUNCTION horolog.look(p_kinds horolog.handled[], p_schedules text[], p_now bigint, p_lease bigint, p_free bigint, p_room bigint, OUT jobs horolog.job[], OUT more boolean, OUT blocked boolean, OUT next bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
  until bigint := p_now;
  h horolog.handled;
  result record;
begin
  blocked := false;
  if cardinality(p_schedules) > 0 then
    jobs := array(
      select horolog.as_job(j, lease is not null) from horolog.jobs as j
      where key = '' and not paused and wake <= p_now and (lease is null or lease <= p_now)
        and kind in (select unnest(p_schedules)) is true
      order by wake limit p_room);
    until := least(until, (jobs[1]).wake - 1);
  end if;
  more := coalesce(cardinality(jobs), 0) > 0;

  for h in
    select k.* from unnest(p_kinds) as k, lateral (
      select wake from horolog.jobs
      where kind = k.kind and key <> '' and failure = 0 and not paused and wake <= until
        and (lease is null or lease <= p_now)
      order by wake limit 1
    ) as oldest order by oldest.wake
  loop
    result := horolog.claim(h, p_now, until, p_lease, p_free, p_room);
    jobs := jobs || result.claimed || result.lapsed;
    more := more or result.more;
    exit when result.more;
    p_free := greatest(p_free - coalesce(cardinality(result.claimed), 0), 0);
    p_room := p_room - coalesce(cardinality(result.claimed), 0);
  end loop;
  if more then return; end if;

  -- What is due now is either claimed or locked, so there is little of it.
  select min(ready) filter (where ready > p_now), coalesce(bool_or(ready <= p_now), false) into next, blocked
  from (
    select ready from unnest(p_kinds) as k, lateral (
      (select greatest(wake, lease) as ready from horolog.jobs
       where kind = k.kind and key <> '' and failure = 0 and not paused and wake <= p_now order by wake)
      union all
      (select wake from horolog.jobs
       where kind = k.kind and key <> '' and failure = 0 and not paused and wake > p_now order by wake limit 1)
    ) as timers
    union all
    (select greatest(wake, lease) from horolog.jobs
     where cardinality(p_schedules) > 0 and key = '' and not paused and wake <= p_now
       and kind in (select unnest(p_schedules)) is true order by wake)
    union all
    (select wake from horolog.jobs
     where cardinality(p_schedules) > 0 and key = '' and not paused and wake > p_now
       and kind in (select unnest(p_schedules)) is true order by wake limit 1)
  ) as times;
end $$;

CREATE FUNCTION horolog.refusal(p_kind text, p_key text, p_fence bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
begin
  perform from horolog.jobs where kind = p_kind and key = p_key and failure = 0 and fence = p_fence;
  return case when found then -1 else 0 end;
end $$;

CREATE FUNCTION horolog.renew(r horolog.renewal, p_until bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
declare
  place tid;
begin
  select ctid into place from horolog.jobs
  where kind = r.kind and key = r.key and failure = 0 and fence = r.fence for update skip locked;
  if not found then return horolog.refusal(r.kind, r.key, r.fence); end if;
  update horolog.jobs set lease = p_until where ctid = place;
  return 1;
end $$;

CREATE FUNCTION horolog.take_schedule(t horolog.take, p_now bigint, p_lease bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
declare
  place tid;
  answer bigint := 1;
begin
  select ctid into place from horolog.jobs
  where kind = t.kind and key = '' and version = t.version for update skip locked;
  if not found then
    perform from horolog.jobs where kind = t.kind and key = '' and version = t.version;
    return case when found then -1 else 0 end;
  end if;

  if t.why_skipped = '' then
    update horolog.jobs set version = version + 1, next_due = t.next_due, due = t.due, missed = t.missed,
      attempt = attempt + 1, fence = nextval('horolog.fences'), lease = p_now + p_lease
    where ctid = place returning fence into answer;
    return answer;
  end if;
  update horolog.jobs set version = version + 1, next_due = t.next_due,
    wake = case when due is null then t.next_due + jitter else wake end
  where ctid = place;
  if t.history > 0 then
    insert into horolog.history (kind, key, outcome, due, started, ended, attempt, missed, fence, error)
    values (t.kind, '', 'skipped', t.due, p_now, p_now, 0, t.missed, 0, t.why_skipped);
  end if;
  return answer;
end $$;

CREATE FUNCTION horolog.timer(action text, kind text, key text, due timestamp with time zone DEFAULT NULL::timestamp with time zone, payload bytea DEFAULT '\x'::bytea) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION horolog.trim_history(p_kind text, p_keep bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  newest_to_go constant bigint := (select id from horolog.history where kind = p_kind order by id desc limit 1 offset p_keep);
begin
  if newest_to_go is null then return; end if;
  delete from horolog.history where ctid = any (array(
    select ctid from horolog.history where kind = p_kind and id <= newest_to_go for update skip locked));
end $$;

CREATE SEQUENCE horolog.fences
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

CREATE TABLE horolog.format (
    version bigint NOT NULL,
    identity bigint NOT NULL
);

CREATE TABLE horolog.history (
    id bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL,
    due bigint NOT NULL,
    started bigint NOT NULL,
    ended bigint NOT NULL,
    attempt bigint NOT NULL,
    missed bigint NOT NULL,
    fence bigint NOT NULL,
    error text
);

ALTER TABLE horolog.history ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME horolog.history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

INSERT INTO horolog.format VALUES (1, 3392688578258135040);

INSERT INTO horolog.history OVERRIDING SYSTEM VALUE VALUES (1, 'k', 'done', 'done', 946684801000000, 946684801000000, 946684801000000, 1, 0, 1, NULL);
INSERT INTO horolog.history OVERRIDING SYSTEM VALUE VALUES (2, 'k', 'failed', 'failed', 946684802000000, 946684802000000, 946684802000000, 1, 0, 2, 'out of paper');

INSERT INTO horolog.jobs VALUES ('k', 'failed', 2, 946684802000000, NULL, 1, 0, NULL, NULL, false, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'out of paper', '\x', NULL);
INSERT INTO horolog.jobs VALUES ('k', 'running', 0, 946684803000000, 946684803000000, 1, 0, 3, 946684833000000, false, false, 946684840000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x6669727374', '\x7365636f6e64');
INSERT INTO horolog.jobs VALUES ('k', 'waiting', 0, 946684820000000, 946684820000000, 0, 0, NULL, NULL, false, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x00ff', NULL);
INSERT INTO horolog.jobs VALUES ('k', 'paused', 0, 946684805000000, 946684805000000, 0, 0, NULL, NULL, true, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x', NULL);
INSERT INTO horolog.jobs VALUES ('s', '', 0, NULL, 946684860000000, 0, 0, NULL, NULL, false, false, 946684860000000, '1 1 * * *', 'Europe/Rome', 0, 3, 946684803000000, NULL, NULL, NULL, NULL, NULL);

SELECT pg_catalog.setval('horolog.fences', 3, true);

SELECT pg_catalog.setval('horolog.history_id_seq', 2, true);

ALTER TABLE ONLY horolog.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (kind, id);

ALTER TABLE ONLY horolog.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (kind, key, failure);

CREATE INDEX schedules_by_wake ON horolog.jobs USING btree (wake) WHERE ((key = ''::text) AND (NOT paused));

CREATE INDEX timers_by_wake ON horolog.jobs USING btree (kind, wake) WHERE ((key <> ''::text) AND (failure = 0) AND (NOT paused));

CREATE CONSTRAINT TRIGGER announce_earlier AFTER UPDATE ON horolog.jobs DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (((new.lease IS NULL) AND (new.wake IS NOT NULL) AND (NOT new.paused) AND ((old.lease IS NOT NULL) OR (old.wake IS NULL) OR old.paused OR (new.wake < old.wake)))) EXECUTE FUNCTION horolog.announce();

CREATE CONSTRAINT TRIGGER announce_new AFTER INSERT ON horolog.jobs DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ((new.wake IS NOT NULL)) EXECUTE FUNCTION horolog.announce();

CREATE TRIGGER commit_durably BEFORE INSERT OR DELETE OR UPDATE ON horolog.jobs FOR EACH STATEMENT EXECUTE FUNCTION horolog.commit_durably();

