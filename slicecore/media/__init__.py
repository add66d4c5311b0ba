"""Attachments, images, and what pages need to replay."""
