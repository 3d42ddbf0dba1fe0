// The lines that salt-minion logs of a job, in its words and at its levels, so that searches and
// alerts find a job however it was served. Of a job of Python's, only the first is written here.
#pragma once

#include "agent/jobs/lifecycle.h"
#include "agent/minion/groups.h"
#include "base/io/mailbox.h"

namespace holdfast::jobs {

void log_as_salt_does(const Action& action, minion::Groups& groups, const io::Mailbox& mailbox);

}  // namespace holdfast::jobs
