/* Sampling a target, and telling which of its alarms are due. */
#pragma once

#include "collector/watch/targets.h"

/* Records a sample of each target, and judges its alarms by that. */
void alarms_sample(struct targets *all);
/* For a notification from the kernel. A rate over too short a time is noise, and is not taken. */
void alarms_handle_notification(struct target *t, int fd, bool is_error);
