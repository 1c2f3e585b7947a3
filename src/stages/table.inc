/* Every kind of stage. EVF_STAGE(name) is the row evf_stage_name. */

/* filters.c */
EVF_STAGE(time_range)
EVF_STAGE(regions)
EVF_STAGE(polarity)
EVF_STAGE(hot_pixels)
EVF_STAGE(refractory_period)
EVF_STAGE(denoise)

/* rectify.c */
EVF_STAGE(rectify)
