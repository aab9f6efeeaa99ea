"""Classifiers of survival time: will the event come before one cut, between two, or later?"""
