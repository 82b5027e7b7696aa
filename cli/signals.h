/* Ending cleanly on a signal. */
#ifndef GP_CLI_SIGNALS_H
#define GP_CLI_SIGNALS_H

/* Comes before any file is opened. */
void gp_prepare_process(void);

/* From now on, a signal that ends the process first has the job record what it finished, and
 * removes the unfinished outputs. */
void gp_clean_up_on_signals(void);

/* Does not return if such a signal has come. */
void gp_yield_to_signals(void);

#endif
