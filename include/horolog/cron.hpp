// Cron expressions in any time zone, and jobs that run on them. Link with horolog::cron.
#pragma once

#include <horolog/cron/job.hpp>
#include <horolog/cron/job_options.hpp>
#include <horolog/cron/parse_error.hpp>
#include <horolog/cron/schedule.hpp>
