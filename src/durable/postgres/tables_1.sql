-- Version 1 of the format: the tables. docs/durable.md describes their columns.

-- An administrator may have made the schema for a user who has no right to.
do $$ begin
  if to_regnamespace('horolog') is null then create schema horolog; end if;
end $$;

create table horolog.format (
  version bigint not null,
  identity bigint not null
);
insert into horolog.format values (1, (random() * 2 ^ 62)::bigint);

create sequence horolog.fences;

-- No index has a column that a claim or a heartbeat changes, so those stay within their page if it has room.
-- Every row that runs is deleted, so vacuuming must not wait for a fifth of the table.
create table horolog.jobs (
  kind text collate "C" not null,
  key text collate "C" not null,
  failure bigint not null default 0,
  due bigint,
  wake bigint,
  attempt bigint not null default 0,
  missed bigint not null default 0,
  fence bigint,
  lease bigint,
  paused boolean not null default false,
  cancelled boolean not null default false,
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
  next_payload bytea,
  primary key (kind, key, failure)
) with (fillfactor = 45, autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000);
create index timers_by_wake on horolog.jobs (kind, wake) where key <> '' and failure = 0 and not paused;
create index schedules_by_wake on horolog.jobs (wake) where key = '' and not paused;

create table horolog.history (
  id bigint generated always as identity,
  kind text collate "C" not null,
  key text collate "C" not null,
  outcome text not null,
  due bigint not null,
  started bigint not null,
  ended bigint not null,
  attempt bigint not null,
  missed bigint not null,
  fence bigint not null,
  error text,
  primary key (kind, id)
);

create function horolog.clock() returns bigint language sql volatile
return (extract(epoch from clock_timestamp()) * 1000000)::bigint;

-- A change counts as stored when its commit returns, whatever the server's default.
create function horolog.commit_durably() returns trigger language plpgsql as $$
begin
  if current_setting('synchronous_commit') = 'off' then perform set_config('synchronous_commit', 'on', true); end if;
  return null;
end $$;

create trigger commit_durably before insert or update or delete on horolog.jobs
for each statement execute function horolog.commit_durably();

-- Tells the workers of a job that has become the first of its kind. It runs at the commit, since in a long
-- transaction the jobs before it may be gone by then. With an older snapshot it cannot know, and always tells.
create function horolog.announce() returns trigger language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off
set plan_cache_mode = force_generic_plan as $$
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

create constraint trigger announce_new after insert on horolog.jobs deferrable initially deferred
for each row when (new.wake is not null) execute function horolog.announce();

create constraint trigger announce_earlier after update on horolog.jobs deferrable initially deferred
for each row when (new.lease is null and new.wake is not null and not new.paused
                   and (old.lease is not null or old.wake is null or old.paused or new.wake < old.wake))
execute function horolog.announce();
