-- Version 1 of the format: a worker's exchange. src/durable/exchange.hpp explains the types and the answers, and
-- sqlite/writes.cpp and sqlite/look.cpp do the same.
-- Nothing here waits for a row's lock, so one caller's long transaction holds up no other job's heartbeat.

create type horolog.ending as (
  kind text, key text, fence bigint, outcome text, only_if_lapsed boolean, retry_in bigint, error text,
  started bigint, ended bigint, history bigint
);
create type horolog.renewal as (kind text, key text, fence bigint);
create type horolog.take as (
  kind text, version bigint, next_due bigint, due bigint, missed bigint, why_skipped text, history bigint
);
create type horolog.handled as (kind text, may_claim_ahead boolean);
create type horolog.job as (
  kind text, key text, payload bytea, due bigint, wake bigint, attempt bigint, missed bigint, fence bigint,
  next_due bigint, ended bigint, expression text, zone text, jitter bigint, version bigint, lapsed boolean
);

create function horolog.as_job(j horolog.jobs, lapsed boolean) returns horolog.job language sql immutable
return (j.kind, j.key, j.payload, j.due, j.wake, j.attempt, j.missed, j.fence, j.next_due, j.ended, j.expression,
        j.zone, j.jitter, j.version, lapsed)::horolog.job;

-- Why a write could not lock the row of its claim.
create function horolog.refusal(p_kind text, p_key text, p_fence bigint) returns bigint language plpgsql as $$
begin
  perform from horolog.jobs where kind = p_kind and key = p_key and failure = 0 and fence = p_fence;
  return case when found then -1 else 0 end;
end $$;

create function horolog.end_run(e horolog.ending, p_now bigint) returns bigint language plpgsql as $$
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

-- Most timers of a backlog are done, get no record and have no successor. One statement deletes a batch of those.
create function horolog.end_runs(p_endings horolog.ending[], p_now bigint) returns bigint[] language plpgsql as $$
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

create function horolog.renew(r horolog.renewal, p_until bigint) returns bigint language plpgsql as $$
declare
  place tid;
begin
  select ctid into place from horolog.jobs
  where kind = r.kind and key = r.key and failure = 0 and fence = r.fence for update skip locked;
  if not found then return horolog.refusal(r.kind, r.key, r.fence); end if;
  update horolog.jobs set lease = p_until where ctid = place;
  return 1;
end $$;

create function horolog.take_schedule(t horolog.take, p_now bigint, p_lease bigint) returns bigint language plpgsql as $$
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

create function horolog.trim_history(p_kind text, p_keep bigint) returns void language plpgsql as $$
declare
  newest_to_go constant bigint := (select id from horolog.history where kind = p_kind order by id desc limit 1 offset p_keep);
begin
  if newest_to_go is null then return; end if;
  delete from horolog.history where ctid = any (array(
    select ctid from horolog.history where kind = p_kind and id <= newest_to_go for update skip locked));
end $$;

-- Claims the first timers of one kind that are due by p_until, and stops at one that has lapsed or may not wait.
create function horolog.claim(h horolog.handled, p_now bigint, p_until bigint, p_lease bigint, p_free bigint,
                              p_room bigint, out claimed horolog.job[], out lapsed horolog.job[], out more boolean)
language plpgsql as $$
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

create function horolog.look(p_kinds horolog.handled[], p_schedules text[], p_now bigint, p_lease bigint,
                             p_free bigint, p_room bigint,
                             out jobs horolog.job[], out more boolean, out blocked boolean, out next bigint)
language plpgsql as $$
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

-- A queue's statistics are always out of date, so its plans must not depend on them. The settings hold for the
-- functions that this calls too.
create function horolog.apply(p_version bigint, p_endings horolog.ending[], p_renewals horolog.renewal[],
                              p_takes horolog.take[], p_kinds horolog.handled[], p_schedules text[], p_lease bigint,
                              p_free bigint, p_room bigint,
                              out endings bigint[], out renewals bigint[], out takes bigint[],
                              out jobs horolog.job[], out more boolean, out blocked boolean, out next bigint)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off
set plan_cache_mode = force_generic_plan as $$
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

-- It commits before it replies. Otherwise a worker that froze while a long reply was on its way would keep its locks.
create procedure horolog.exchange(p_version bigint, p_endings horolog.ending[], p_renewals horolog.renewal[],
                                  p_takes horolog.take[], p_kinds horolog.handled[], p_schedules text[],
                                  p_lease bigint, p_free bigint, p_room bigint,
                                  out present bigint, out endings bigint[], out renewals bigint[], out takes bigint[],
                                  out jobs horolog.job[], out more boolean, out blocked boolean, out next bigint)
language plpgsql as $$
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
