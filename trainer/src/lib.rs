//! Fits float models to events, and cheaper models to other models.
