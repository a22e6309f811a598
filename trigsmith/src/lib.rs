//! A compiler from trained models to trigger firmware.
