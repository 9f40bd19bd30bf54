/* Searches along a signal from its peaks, each in time that is logarithmic in its length.
 *
 * Terms
 *   signal   A vector of float32 or float64 *samples*, which is level 0 of its pyramid.
 *   pyramid  Levels 1 and up, one after another. Each *node* is the least and the greatest of eight
 *            nodes of the level below, and both are NaN if any sample is. Nodes that would reach
 *            past the end of the signal are left out.
 *   walk     A search from a start towards a limit, which passes a whole node in one step if all
 *            its samples would pass.
 *
 * Inputs and outputs are as in primitives.h. */
#ifndef PG_PEAKS_H
#define PG_PEAKS_H

#include "engine/primitives/primitives.h"
#include "pg/abi/peaks.h"

/* The nodes in the pyramid of a signal. It is an array of that many pairs, in the signal's dtype.
 */
int64_t pg_pyramid_nodes(int64_t length);
int pg_build_pyramid(const pg_view *signal, const pg_view *pyramid);

/* out = whether each sample is a peak: the middle of a plateau with a lower sample on each side. */
int pg_mark_peaks(const pg_view *signal, const pg_view *pyramid, const pg_view *out);

/* Walks from each int64 start to the left and to the right, and puts the positions where it ends in
 * the two rows of `out`. The limits have two such rows, or are NULL for the ends of the signal.
 * Positions outside it count as its ends. Only a crossing has `heights`, a float64 for each start.
 */
int pg_walk(pg_peaks_job, const pg_view *signal, const pg_view *pyramid, const pg_view *starts,
            const pg_view *limits, const pg_view *heights, const pg_view *out);

#endif
