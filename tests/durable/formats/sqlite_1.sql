PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE horolog_format (
  version integer not null,
  identity integer not null,
  last_fence integer not null
);
INSERT INTO horolog_format VALUES(1,3055336940510512649,3);
CREATE TABLE horolog_jobs (
  kind text not null,
  key text not null,
  failure integer not null default 0,
  due integer,
  wake integer,
  attempt integer not null default 0,
  missed integer not null default 0,
  fence integer,
  lease integer,
  paused integer not null default 0,
  cancelled integer not null default 0,
  next_due integer,
  expression text,
  zone text,
  jitter integer,
  revision integer,
  version integer,
  ended integer,
  failed_due integer,
  error text,
  payload blob,
  next_payload blob,
  primary key (kind, key, failure)
);
INSERT INTO horolog_jobs VALUES('k','failed',2,946684802000000,NULL,1,0,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'out of paper',X'',NULL);
INSERT INTO horolog_jobs VALUES('k','running',0,946684803000000,946684803000000,1,0,3,946684833000000,0,0,946684840000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,X'6669727374',X'7365636f6e64');
INSERT INTO horolog_jobs VALUES('k','waiting',0,946684820000000,946684820000000,0,0,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,X'00ff',NULL);
INSERT INTO horolog_jobs VALUES('k','paused',0,946684805000000,946684805000000,0,0,NULL,NULL,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,X'',NULL);
INSERT INTO horolog_jobs VALUES('s','',0,NULL,946684860000000,0,0,NULL,NULL,0,0,946684860000000,'1 1 * * *','Europe/Rome',0,3,946684803000000,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE horolog_history (
  id integer primary key,
  kind text not null,
  key text not null,
  outcome text not null,
  due integer not null,
  started integer not null,
  ended integer not null,
  attempt integer not null,
  missed integer not null,
  fence integer not null,
  error text
);
INSERT INTO horolog_history VALUES(1,'k','done','done',946684801000000,946684801000000,946684801000000,1,0,1,NULL);
INSERT INTO horolog_history VALUES(2,'k','failed','failed',946684802000000,946684802000000,946684802000000,1,0,2,'out of paper');
CREATE INDEX horolog_timers_by_wake on horolog_jobs (kind, wake) where key <> '' and failure = 0 and not paused;
CREATE INDEX horolog_schedules_by_wake on horolog_jobs (wake) where key = '' and not paused;
CREATE INDEX horolog_history_by_kind on horolog_history (kind, id);
COMMIT;
